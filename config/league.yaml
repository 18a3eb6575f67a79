# The league table: the trials that each strategy needs, relative to random images.
# Needs 16,500 distinct photographs. The selector `optimal` was developed on session 201025.
images:
  photos: data/photos

simulations:
  v4: &v4
    images: photos
    backbone: {network: resnet50.tv_in1k, layer: [layer2.3, layer3.1]}
    neurons: {compact_v4: "201025"}
    noise: {kind: recorded}
    readouts: [{type: factorised, options: {core: false, refine: true}}]
    sessions: 2
    test_images: 1200
    runs: 5
    strategies:
      - normal
      - &optimal {select: optimal, candidates: 6000}
      - &twice {name: optimal_twice, select: optimal, candidates: 6000, repeats: 2}
      - {name: optimal_1500, select: optimal, candidates: 1500}
      - {name: optimal_15000, select: optimal, candidates: 15000}
      - &bait {select: bait, candidates: 6000}
      - {select: lcmd, candidates: 6000}
      - {select: coreset, share: 1, candidates: 6000}
      - {select: drive, candidates: 6000}
      - {name: shown_twice, transform: normal, repeats: 2}
    panels: [league]

  # A lab with few photographs can offer each in several versions.
  v4_small_pool:
    <<: *v4
    training_pool: 1500
    strategies:
      - normal
      - gaudy
      - optimal
      - {name: optimal_flips, select: optimal, pool: [normal, flip]}
      - name: optimal_crops
        select: optimal
        pool: [normal, {name: crop, x: -1, y: 1}, {name: crop, x: 1, y: -1}]

  # Neurons that the selector was not developed on: another animal's, and a network's units.
  v4_other_animal:
    <<: *v4
    neurons: {compact_v4: "190923"}
    strategies: [normal, *optimal, *twice]
  densenet:
    <<: *v4
    neurons: {network: densenet121.tv_in1k, layer: features.transition2, calibration_images: 1000, count: 50}
    noise: {sd: 2}
    strategies: [normal, *optimal, *twice, *bait]
