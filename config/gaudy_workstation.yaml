# Cowley & Pillow's Figures 1 and 2 at half the image size. Needs 16,800 distinct photographs.
# VGG16 and DenseNet121, on short schedules, stand in for VGG19 and DenseNet169.
images:
  photos: data/photos

simulations:
  glm_linear: &glm
    images: photos
    neurons: {gabor: linear}
    protocol: published
    score_every: 3
  glm_relu: {<<: *glm, neurons: {gabor: relu}}
  glm_sigmoid: {<<: *glm, neurons: {gabor: sigmoid}}
  glm_relu_noisy: {<<: *glm, neurons: {gabor: relu}, noise: {sd: 0.3}}
  glm_linear_tuned: &tuned {<<: *glm, protocol: corrected, tuning_sessions: 30}
  glm_relu_tuned: {<<: *tuned, neurons: {gabor: relu}}
  glm_sigmoid_tuned: {<<: *tuned, neurons: {gabor: sigmoid}}

  inception: &inception
    images: photos
    backbone: {network: resnet50.tv_in1k, layer: layer3.1}
    neurons: {network: inception_v3.tv_in1k, layer: Mixed_6b, image_size: 155}
    readouts: [paper_relu, paper_sigmoid, factorised]
    score_every: 5
    score_sessions: [1]
  inception_published:
    <<: *inception
    backbone: {network: resnet50.tv_in1k, layer: layer3.1, grid: 4}
    protocol: published
    readouts: [paper_relu, paper_sigmoid]
    test_images: 1500
    runs: 3
    score_every: 3
  inception_factorised:
    <<: *inception
    readouts: [factorised]
    strategies: [normal]
    score_sessions: [30]
    runs: 2
  inception_shared: &shared
    <<: *inception
    readouts: [paper_relu, paper_sigmoid]
    learning_rate: shared
    sessions: 5
    runs: 3
  vgg16:
    <<: *shared
    neurons: {network: vgg16.tv_in1k, layer: features.23, calibration_images: 1000}
    readouts: [paper_relu, paper_sigmoid, factorised]
    sessions: 2
    training_pool: 1200
    test_images: 600
  densenet121:
    images: photos
    backbone: {network: resnet50.tv_in1k, layer: layer3.1, pool: 2}
    neurons: {network: densenet121.tv_in1k, layer: features.transition2, calibration_images: 2000}
    readouts:
      - {type: paper_relu, options: {width: 256}}
      - {type: paper_sigmoid, options: {width: 256}}
    sessions: 4
    training_pool: 2000
    test_images: 1000
    runs: 3
    strategies: [normal, gaudy, gaudy_channel, gaudy_median]
