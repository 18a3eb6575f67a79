# When gaudy images help: their gain against the learning rate and the scale of the features.
# Needs 16,500 distinct photographs. The readouts are a quarter of the paper's width.
images:
  photos: data/photos

simulations:
  conditions:
    images: photos
    backbone: {network: resnet50.tv_in1k, layer: layer3.1, grid: 4}
    neurons: {network: inception_v3.tv_in1k, layer: Mixed_6b, image_size: 155}
    protocol: published
    readouts:
      - type: paper_relu
        options: {width: 128}
        vary: {learning_rate: [0.08, 0.3, 1.2], feature_scale: [1, 4, 16]}
      - type: paper_sigmoid
        options: {width: 128}
        vary: {learning_rate: [0.25, 1, 4], feature_scale: [1, 4, 16]}
    test_images: 1500
    runs: 3
    score_every: 10
    panels: [conditions]
