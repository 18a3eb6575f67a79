# A model of your own neurons. Paths are relative to this file.
# Check it with `cortexfit check`, then start it with `cortexfit run`.
fits:
  mine:
    # Or a CSV table with these columns and a row a session: `sessions: sessions.csv`.
    sessions:
      - session: day1
        images: data/day1 # a folder or a zip
        responses: data/day1.npy # .npy, .npz, .mat, .csv, .nwb or BrainIO's .nc
        # role: train # used for fitting, but not scored
        # axes: neurons images repeats # needed only where an array is ambiguous
        # window: [0.05, 0.15] # seconds after onset, for NWB and BrainIO
        # exclude: [601-900, blank.png]
    neurons: different # or same, if a neuron's name means one cell in every session
    # prior: cowley_v4 # for V4 neurons; or the directory of a saved model
    readouts: [ridge, factorised]
