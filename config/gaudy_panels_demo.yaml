# Every panel of Cowley & Pillow's Figures 3 and 4 and of their supplement, with no data of your
# own. The numbers show the machinery, not the science.
scale: demo

images:
  scenes: {demo_scenes: 1500}
  crops: {demo_crops: 1500}

simulations:
  edges: &base
    images: scenes
    image_size: 64
    backbone: {network: resnet18.a1_in1k, layer: layer3.0}
    neurons: {network: resnet18.a1_in1k, layer: layer3.1, count: 30, calibration_images: 300}
    readouts: [{type: paper_relu, options: &narrow {width: 32}}]
    sessions: 3
    images_per_session: 80
    training_pool: 400
    test_images: 150
    runs: 2
    learning_rate: shared
    strategies:
      - normal
      - gaudy
      - {transform: gaudy, vary: {share: [1]}}
      - {transform: gaudy_smoothed, vary: {sigma: [1, 2]}}
      - {transform: gaudy_strong_edges, vary: {percent: [10, 70]}}
      - {transform: gaudy_weak_edges, vary: {percent: [10, 70]}}
      - {transform: contrast, vary: {factor: [2, 4]}}
      - {transform: gaudy_textureless, vary: {sigma: [1, 3]}}
      - gaudy_grey
      - gaudy_inverted
    panels: [fig3a, fig3b, fig3c, fig3d, fig3e, fig3f, supp2a, supp2b, supp2c, supp4a, supp4b, supp4c, supp4d]

  active:
    <<: *base
    readouts: [{type: paper_ensemble, options: {<<: *narrow, members: 2}}]
    strategies:
      - normal
      - gaudy
      - disagreement
      - coreset
      - {select: {name: synthesis, steps: 2}, generator: {steps: 100, width: 32, images: 400}}
    panels: [fig4a, fig4b, supp5b, supp5c]
  sizes:
    <<: *base
    readouts:
      - {name: one, type: paper_ensemble, options: {<<: *narrow, members: 1}}
      - {name: three, type: paper_ensemble, options: {<<: *narrow, members: 3}}
    strategies: [normal]
    panels: [supp5a]

  glm:
    images: scenes
    image_size: 64
    neurons: {gabor: linear}
    sessions: 6
    images_per_session: 80
    test_images: 150
    runs: 2
    learning_rate: shared
    panels: [supp1a, supp1b, supp1d]
  linear: &pair
    <<: *base
    readouts: [{type: paper_relu, options: *narrow}, {type: paper_linear, options: *narrow}]
    strategies: [normal, gaudy]
    panels: [supp3a, supp3c]
  deep:
    <<: *pair
    readouts: [{name: ten_layers, type: paper_relu, options: {<<: *narrow, depth: 10}}]
    panels: [supp2d]
  residual:
    <<: *pair
    readouts: [{name: residual, type: paper_relu, options: {<<: *narrow, residual: true}}]
    panels: [supp3b]
  from_pixels:
    <<: *pair
    backbone: {network: pixels, layer: patches}
    readouts: [{type: paper_relu, options: *narrow}]
    panels: [supp2e]

  league:
    <<: *base
    readouts: [ridge]
    noise: {sd: 1}
    strategies: [normal, gaudy, lcmd, bait, maxdet, drive, {name: twice, transform: normal, repeats: 2}]
    panels: [league]

classifiers:
  # Which photograph is a crop from?
  crops: {images: crops, test_images: 300, epochs: 2, shares: [0, 0.3], runs: 2}
