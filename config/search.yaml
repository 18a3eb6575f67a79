# Which network, layer and preprocessing match your RDMs? Paths are relative to this file.
# Check it with `cortexfit check`, then start it with `cortexfit run`.
images:
  stimuli: data/stimuli # unlabelled RDMs follow the natural order of these files' names

searches:
  mine:
    datasets:
      main:
        images: stimuli
        role: select # or test: scored, but never used to choose
        targets:
          # .mat, .npy, .npz, rsatoolbox's .h5 or .csv; or a list, with one file a subject.
          EVC: {path: data/rdms.mat, key: EVC_RDMs}
          # IT: {path: data/betas.npy, kind: patterns} # stimuli x voxels or neurons
          # MEG: {path: data/meg.npy, times: [-100, 10]} # a time course; `window` averages it
        # models: {animacy: data/animacy.csv} # your own RDMs, to compete with the cells
    networks: # every block, unless you give {network: NAME, layers: [...]}
      - resnet18.a1_in1k
      - edges
    scale: [0.5, 0.75, 1.0]
    # background: 128 # the grey level around a scaled image, by default that of its plain border
    noise: [none, blur, jitter]
    pool: [none, 16, 8, 4]
    depth_average: [false, true]
    pca: [false, true]
