# Cowley & Pillow's Figures 1 and 2 on the published protocol, and on ours. Meant for a GPU.
# Needs 19,500 distinct photographs; with 80,000 or more, runs hardly share any.
scale: paper

images:
  photos: data/photos

simulations:
  glm_linear: &glm
    images: photos
    resize: nearest
    neurons: {gabor: linear}
    test_images: 4000
    tuning_sessions: 30
    protocol: published
  glm_relu: {<<: *glm, neurons: {gabor: relu}}
  glm_sigmoid: {<<: *glm, neurons: {gabor: sigmoid}}
  glm_relu_noisy: {<<: *glm, neurons: {gabor: relu}, noise: {sd: 0.3}}

  vgg19: &vgg19
    <<: *glm
    image_size: 224
    backbone: {network: resnet50.tv_in1k, layer: layer3.1, pool: 2}
    neurons: {network: vgg19.tv_in1k, layer: features.27}
    readouts: [paper_relu, paper_sigmoid]
  inception: &inception
    <<: *vgg19
    neurons: {network: inception_v3.tv_in1k, layer: Mixed_6b, image_size: 299}
  densenet169: &densenet169
    <<: *vgg19
    neurons: {network: densenet169.tv_in1k, layer: features.transition2}
  vgg19_thresholds:
    <<: *vgg19
    readouts: [paper_relu]
    strategies: [normal, gaudy, gaudy_channel, gaudy_median]

  # Not in the paper: standardised features, and each arm at its own best rate.
  glm_linear_tuned: {<<: *glm, protocol: corrected}
  glm_relu_tuned: {<<: *glm, neurons: {gabor: relu}, protocol: corrected}
  glm_sigmoid_tuned: {<<: *glm, neurons: {gabor: sigmoid}, protocol: corrected}
  vgg19_tuned: {<<: *vgg19, protocol: corrected}
  inception_tuned: {<<: *inception, protocol: corrected}
  densenet169_tuned: {<<: *densenet169, protocol: corrected}
