# Macaque V4 (Cowley, Stan, Pillow & Smith 2023). The recordings are downloaded on the first run.
fits:
  v4:
    dataset: cowley_v4
    # sessions: ["210620", "210621", "211022"] # any of the release's 48, instead of the default 12
    # dataset_folder: data/v4 # a local copy of the release, or of its data_V4_responses
    readouts: [ridge, factorised]
    split: halves
