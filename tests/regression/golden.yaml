# The studies whose results are stored in golden/. `helpers.golden.create_golden_project` writes
# their input files.
device: cpu
precision: float32

images:
  photos: photos
  stimuli: stimuli
  unseen: unseen

simulations:
  glm:
    images: photos
    image_size: 49
    neurons: {gabor: relu}
    sessions: 2
    images_per_session: 40
    test_images: 30
    validation_images: 20
    runs: 2
  surrogate: &surrogate
    images: photos
    image_size: 32
    backbone: &backbone {network: "tiny_network:build", layer: second}
    neurons: {network: "tiny_network:build", layer: third, count: 6, calibration_images: 60}
    readouts:
      - {type: paper_relu, options: {width: 16}}
      - ridge
      - &factorised {type: factorised, options: {width: 8, steps: 20}}
    noise: {sd: 0.5}
    sessions: 2
    images_per_session: 40
    test_images: 30
    validation_images: 20
    runs: 2
  selecting:
    <<: *surrogate
    readouts: [ridge]
    strategies: [normal, {select: bait, pool: [normal, gaudy]}, lcmd]
    images_per_session: 20
    panels: [fig3b, fig3c, league]

searches:
  grid:
    datasets:
      main:
        images: stimuli
        targets:
          IT: rdms.npy
          EEG: {path: epochs.npz, kind: patterns, axes: runs stimuli channels times, distance: crossnobis}
        simulated: {V1: {cell: tiny__second__scale1__none__poolnone, subjects: 4}}
      new: {images: unseen, role: test}
    networks: [{network: "tiny_network:build", name: tiny, image_size: 32}]
    scale: [0.5, 1]
    noise: [none, jitter]
    pool: [none, 2]
    depth_average: [false]
    repeats: 1
    bootstraps: 100

fits:
  lab:
    sessions:
      - {session: monday, images: monday, responses: monday.npy, role: train, gaudy: 21-40}
      - {session: tuesday, images: tuesday, responses: tuesday.npy}
    image_size: 32
    backbone: *backbone
    readouts: [ridge, *factorised]
    folds: 2

plans:
  day1: &day {pool: photos, images: 12, test_images: 2, repeats: 2, rig: {size: 32}}
  day2: {<<: *day, strategy: gaudy}
  day3: {<<: *day, fit: lab, readout: ridge, strategy: maxdet}
