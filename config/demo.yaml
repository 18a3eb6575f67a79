# A small version of everything, with no data of your own. The images are collages of the
# photographs that ship with scikit-image, and the neurons and subjects are simulated.
scale: demo

images:
  scenes: {demo_scenes: 500}
  few_scenes: {demo_scenes: 40}

# A fit: how well can a network's features predict these neurons, and what do they prefer?
fits:
  neurons:
    dataset: demo
    image_size: 96
    backbone: {network: resnet18.a1_in1k, layer: [layer1.1, layer2.1]}
    folds: 3
    stimulus_degrees: 6
    stimulus_position: [3, -2]
    exciting_images: {count: 6, steps: 20}

# A plan: which images should those neurons see tomorrow?
plans:
  tomorrow:
    pool: scenes
    fit: neurons
    strategy: optimal
    images: 60
    rig: {degrees: 6, pixels_per_degree: 16, position: [3, -2], aperture: soft}

# A search: which layer matches these subjects? They are layer3.0's RDM plus noise.
searches:
  planted:
    datasets:
      main:
        images: few_scenes
        simulated:
          V4: {cell: resnet18.a1_in1k__layer3.0__scale0.5__none__pool4, subjects: 8, noise: 1}
    networks: [{network: resnet18.a1_in1k, image_size: 112}]
    scale: [0.5, 1]
    noise: [none]
    repeats: 1

# A simulation: which images teach a readout the most? The neurons are a network's units.
simulations:
  surrogate:
    images: scenes
    image_size: 64
    backbone: {network: resnet18.a1_in1k, layer: [layer1.1, layer2.1]}
    neurons: {network: resnet18.a1_in1k, layer: layer3.0, count: 20, calibration_images: 200}
    readouts: [ridge, {type: factorised, options: {core: false}}]
    strategies: [normal, gaudy, {select: optimal, candidates: 200}]
    sessions: 3
    images_per_session: 40
    test_images: 100
    validation_images: 20
    runs: 3
