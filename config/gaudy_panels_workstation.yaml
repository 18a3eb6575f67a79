# Cowley & Pillow's Figures 3 and 4 and their supplement, cut down for two cores: 112-pixel images,
# narrower readouts, short runs and a few levels. Needs 16,500 distinct photographs.
# Up to `transition2`, DenseNet121 has the architecture of the paper's DenseNet169.
images:
  photos: data/photos

simulations:
  edges: &edges
    images: photos
    backbone: {network: resnet50.tv_in1k, layer: layer3.1, pool: 2}
    neurons: {network: densenet121.tv_in1k, layer: features.transition2, calibration_images: 2000}
    readouts: [&relu {type: paper_relu, options: &narrow {width: 256}}]
    sessions: 4
    tuning_sessions: 2
    training_pool: 2000
    test_images: 1000
    runs: 3
    strategies:
      - normal
      - gaudy
      - {transform: gaudy_smoothed, vary: {sigma: [1, 2.5]}}
      - {transform: gaudy_strong_edges, vary: {percent: [10, 40, 70]}}
      - {transform: gaudy_weak_edges, vary: {percent: [10, 40, 70]}}
    panels: [fig3a, fig3b, fig3c, fig3d, fig3e, fig3f, supp2a, supp2b, supp4a]
  controls:
    <<: *edges
    strategies:
      - normal
      - gaudy
      - {transform: gaudy, vary: {share: [0.25, 1]}}
      - {transform: contrast, vary: {factor: [2, 4]}}
      - {transform: gaudy_textureless, vary: {sigma: [1, 3]}}
      - gaudy_grey
      - gaudy_inverted
      - gaudy_one_channel
      - gaudy_dark
      - gaudy_light
      - gaudy_agreeing
    panels: [supp2c, supp4b, supp4c, supp4d]
  linear: &pair
    <<: *edges
    readouts: [*relu, {type: paper_linear, options: *narrow}]
    strategies: [normal, gaudy]
    panels: [supp3c]
  deep:
    <<: *pair
    readouts: [{<<: *relu, name: ten_layers, options: {<<: *narrow, depth: 10}}]
    sessions: 8
    training_pool: 4000
    panels: [supp2d]
  residual:
    <<: *pair
    readouts: [{<<: *relu, name: residual, options: {<<: *narrow, residual: true}}]
    panels: [supp3b]
  from_pixels: &pixels
    <<: *pair
    backbone: {network: pixels, layer: patches}
    readouts: [{<<: *relu, options: {width: 64}}]
    panels: [supp2e]
  # From 2,000 images, a readout of pixels learns only an early layer's units well.
  from_pixels_early:
    <<: *pixels
    neurons: {network: densenet121.tv_in1k, layer: features.pool0, pool: 4, calibration_images: 2000}

  # The generator needs finer features than the readouts above.
  active:
    <<: *edges
    backbone: {network: resnet50.tv_in1k, layer: layer3.1}
    readouts: [{type: paper_ensemble, options: {width: 128, members: 3}, learning_rate: 1.2}]
    training_pool: 4000
    strategies:
      - normal
      - gaudy
      - disagreement
      - coreset
      - {select: {name: synthesis, steps: 4, step: 0.2}, generator: {width: 96, steps: 2400, images: 8000}}
    panels: [fig4a, fig4b, supp5b]
  sizes:
    <<: *edges
    readouts: [{type: paper_ensemble, options: {width: 128}, learning_rate: 1.2, vary: {members: [1, 3, 6]}}]
    strategies: [normal]
    panels: [supp5a]

  active_inception:
    images: photos
    backbone: &coarse {network: resnet50.tv_in1k, layer: layer3.1, grid: 4}
    neurons: &inception {network: inception_v3.tv_in1k, layer: Mixed_6b, image_size: 155}
    readouts: [{type: paper_ensemble, options: {<<: *narrow, members: 2}, learning_rate: 1.2}]
    sessions: 11
    test_images: 1500
    runs: 3
    strategies: [normal, gaudy, {select: disagreement, candidates: 2500}, {select: coreset, candidates: 2500}]
    panels: [supp5c]
  long:
    images: photos
    backbone: *coarse
    neurons: *inception
    readouts: [{<<: *relu, learning_rate: 0.6}]
    sessions: 100
    images_per_session: 128
    test_images: 1500
    runs: 3
    score_every: 10
    panels: [supp3a]
  glm:
    images: photos
    neurons: {gabor: linear}
    protocol: published
    sessions: 100
    images_per_session: 128
    test_images: 1500
    runs: 3
    score_every: 10
    panels: [supp1a, supp1b, supp1d]
  fitted: {<<: *pair, neurons: {fit: v4}, readouts: [*relu], panels: null}

# The neurons of Supplementary 6.
fits:
  v4: {dataset: cowley_v4, sessions: ["201025"], readouts: [factorised], split: halves}

# Supplementary 7 takes CIFAR, or a set with a directory for each label.
# classifiers:
#   cifar: {dataset: cifar10, epochs: 5, runs: 3}
