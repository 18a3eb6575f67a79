# Cowley & Pillow's Figure 5, and a test with true gaudy images, on the public V4 recordings.
fits:
  figure5:
    dataset: cowley_v4
    # dataset_folder: data/v4 # a local copy of the release, in both fits
    sessions:
      # The paper's six training sessions. Their images 601-900 are synthetic.
      - {session: "190924", exclude: 601-900, optional: true}
      - {session: "190925", exclude: 601-900, optional: true}
      - {session: "190926", exclude: 601-900, optional: true}
      - {session: "190927", exclude: 601-900, optional: true}
      - {session: "190928", exclude: 601-900, optional: true}
      - {session: "190929", exclude: 601-900, optional: true}
      - "190923" # the paper's test session
      - {session: "210325", optional: true} # another animal; not in the paper
    backbone: {network: resnet50.tv_in1k, layer: layer3.1, grid: 4} # the paper also pools by 2
    readouts: [ridge]
    split: halves
    gaudy_fig5: {runs: 3} # the paper has 10, and an image_size of 224
  true_gaudy:
    dataset: cowley_v4
    sessions: ["201016", "201017"]
    backbone: {network: resnet50.tv_in1k, layer: [layer2.3, layer3.1, layer3.4]}
    readouts: [ridge, {type: factorised, options: {core: true, refine: false}}]
    split: halves
    true_gaudy: true
