# Cowley & Pillow's Figures 3 and 4 and their supplement on the published protocol. Meant for GPUs.
# Needs 100,000 distinct photographs, and about 20 GB of cache for each transform.
scale: paper

images:
  photos: data/photos

simulations:
  edges: &base
    images: photos
    image_size: 224
    resize: nearest
    backbone: {network: resnet50.tv_in1k, layer: layer3.1, pool: 2}
    neurons: {network: vgg19.tv_in1k, layer: features.27}
    readouts: [paper_relu]
    test_images: 4000
    protocol: published
    strategies:
      - normal
      - gaudy
      - {transform: gaudy_smoothed, vary: {sigma: [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2, 2.25, 2.5]}}
      - {transform: gaudy_strong_edges, vary: &percents {percent: [2.5, 5, 7.5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 95]}}
      - {transform: gaudy_weak_edges, vary: *percents}
    panels: [fig3a, fig3b, fig3c, fig3d, fig3e, fig3f, supp2a, supp2b, supp4a]

  active: &active
    <<: *base
    readouts: [paper_ensemble]
    sessions: 50
    runs: 3
    strategies:
      - normal
      - gaudy
      - disagreement
      - coreset
      - {select: synthesis, generator: &generator {width: 512, steps: 100000, images: 50000}}
      - {name: disagreement_gaudy, select: disagreement, transform: gaudy}
      - {name: coreset_gaudy, select: coreset, transform: gaudy}
      - name: synthesis_gaudy
        select: {name: synthesis, step: 0.02, diversity: 1.0e-6}
        transform: gaudy
        generator: *generator
    panels: [fig4a, fig4b, supp5b]
  active_inception: &others
    <<: *active
    neurons: {network: inception_v3.tv_in1k, layer: Mixed_6b, image_size: 299}
    sessions: 20
    runs: 5
    strategies: [normal, gaudy, disagreement, coreset, {select: synthesis, generator: *generator}]
    panels: [supp5c]
  active_densenet169:
    <<: *others
    neurons: {network: densenet169.tv_in1k, layer: features.transition2}
  sizes:
    <<: *base
    readouts:
      - {name: "1", type: paper_ensemble, options: {members: 1}}
      - {name: "5", type: paper_ensemble, options: {members: 5}}
      - {name: "10", type: paper_ensemble, options: {members: 10}}
      - {name: "25", type: paper_ensemble, options: {members: 25}}
      - {name: "50", type: paper_ensemble, options: {members: 50}}
    sessions: 20
    strategies: [normal]
    panels: [supp5a]

  controls: &controls
    <<: *base
    strategies:
      - normal
      - gaudy
      - {transform: gaudy, vary: {share: [0.1, 0.25, 0.75, 0.9, 1]}}
      - {transform: contrast, vary: {factor: [1.5, 2, 3, 4, 6]}}
      - {transform: gaudy_textureless, vary: {sigma: [1, 1.5, 2, 3, 4, 5, 10]}}
      - gaudy_grey
      - gaudy_inverted
      - gaudy_one_channel
      - gaudy_dark
      - gaudy_light
      - gaudy_agreeing
    panels: [supp2c, supp4b, supp4c, supp4d]
  glm_linear: &glm
    images: photos
    resize: nearest
    neurons: {gabor: linear}
    sessions: 100
    test_images: 10000
    protocol: published
    panels: [supp1a, supp1b, supp1d]
  glm_relu: {<<: *glm, neurons: {gabor: relu}, panels: [supp1d]}
  glm_sigmoid: {<<: *glm, neurons: {gabor: sigmoid}, panels: [supp1d]}
  linear: &pair
    <<: *base
    readouts: [paper_relu, paper_linear]
    strategies: [normal, gaudy]
    panels: [supp3c]
  long: {<<: *pair, readouts: [paper_relu], sessions: 100, panels: [supp3a]}
  deep:
    <<: *pair
    readouts: [{name: ten_layers, type: paper_relu, options: {depth: 10}}]
    panels: [supp2d]
  residual:
    <<: *pair
    readouts: [{name: residual, type: paper_relu, options: {residual: true}}]
    panels: [supp3b]
  from_pixels:
    <<: *pair
    backbone: {network: pixels, layer: patches, grid: 14}
    readouts: [paper_relu]
    panels: [supp2e]

  # Not in the paper: standardised features, and each arm at its own best rate.
  edges_tuned: {<<: *base, protocol: corrected}
  active_tuned: {<<: *active, protocol: corrected}
  controls_tuned: {<<: *controls, protocol: corrected}

classifiers:
  cifar10: {dataset: cifar10}
  cifar100: {dataset: cifar100}
