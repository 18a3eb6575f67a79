# Which images would teach a model of your neurons the most? Paths are relative to this file.
# Check it with `cortexfit check`, then start it with `cortexfit run`.
seed: 0

images:
  photos: data/photos # a folder, searched recursively, or a zip

simulations:
  inception:
    images: photos
    image_size: 112
    # The readouts learn from this layer. `cortexfit layers NETWORK` lists the choices.
    backbone: {network: resnet50.tv_in1k, layer: layer3.1}
    # 100 units of another network play the neurons.
    neurons: {network: inception_v3.tv_in1k, layer: Mixed_6b, image_size: 155}
    # noise: {kind: poisson, rate: 5, repeats: 4}
    readouts: [paper_relu, paper_sigmoid, factorised]
    strategies: [normal, gaudy]
    # The set needs sessions x images_per_session + test_images distinct images.
    sessions: 30
    images_per_session: 500
    test_images: 1800
    runs: 5
