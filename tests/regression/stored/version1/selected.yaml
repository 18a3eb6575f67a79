images: {photos: photos}
fits:
  lab:
    sessions: [{session: monday, images: monday, responses: monday.npy}]
    image_size: 32
    backbone: {network: edges, layer: pixels, grid: 2}
    readouts: [ridge]
    folds: 2
plans:
  selected:
    pool: photos
    images: 6
    test_images: 1
    rig: {size: 16}
    fit: lab
    strategy: {select: {name: bait, penalty: 2}, pool: [normal, {name: gaudy_smoothed, sigma: 1}]}
