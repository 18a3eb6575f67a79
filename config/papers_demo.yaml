# Both papers' main figures in a few minutes, with no data of your own. The images are collages of
# scikit-image's photographs, so the numbers show the machinery, not the science.
scale: demo
replication: true

images:
  scenes: {demo_scenes: 1500}
  few_scenes: {demo_scenes: 40}

simulations:
  # Figure 1: a GLM learns a Gabor neuron.
  glm_linear: &glm
    images: scenes
    image_size: 64
    neurons: {gabor: linear}
    sessions: 5
    images_per_session: 200
    test_images: 300
    validation_images: 150
    runs: 2
  glm_relu: {<<: *glm, neurons: {gabor: relu}}
  glm_sigmoid: {<<: *glm, neurons: {gabor: sigmoid}}

  # Figure 2: readouts on one network learn the units of another.
  surrogate: &surrogate
    <<: *glm
    backbone: {network: resnet18.a1_in1k, layer: layer3.0}
    neurons: {network: resnet50.a1_in1k, layer: layer2.3, count: 50, calibration_images: 500}
    readouts:
      - paper_relu
      - paper_sigmoid
      - ridge
      - {type: factorised, options: {width: 96}}  # narrower than the default, to be quick
    score_sessions: [1, 2, 5]
    tuning_sessions: 2
  surrogate_shared_rate:
    <<: *surrogate
    readouts: [paper_relu, paper_sigmoid]
    learning_rate: shared

searches:
  # The subjects are simulated: one cell's RDM plus noise. The search should find that cell.
  planted:
    datasets:
      scenes:
        images: few_scenes
        simulated:
          V4: {cell: resnet18.a1_in1k__layer3.0__scale0.5__none__pool4, subjects: 6, noise: 2}
    networks: [{network: resnet18.a1_in1k, image_size: 112}]
    scale: [0.5, 1]
    noise: [none, blur]
    repeats: 1
