# A profile for a SLURM cluster.
# Edit the partitions, then: cortexfit run --profile profiles/slurm
# Each job works out its own memory and time, and asks for more of both when it is retried.
executor: slurm
retries: 2
latency-wait: 60
slurm-requeue: true # a pre-empted job starts again, from its last shard or session
# Do not add slurm-array-jobs: the plugin then reports tasks that finish early as failed.
jobs: 100

default-resources:
  slurm_partition: cpu
  # slurm_account: mylab

# Delete this block to compute on CPUs alone.
set-resources:
  extract_features: &gpu {slurm_partition: gpu, gpu: 1}
  extract_session: *gpu
  extract_feature_set: *gpu
  extract_candidates: *gpu
  compute_rdms: *gpu
  compute_plain_rdms: *gpu
  compute_cell_rdms: *gpu
  compute_model_rdms: *gpu
  tune_rate: *gpu
  train_run: *gpu
  train_generator: *gpu
  train_classifier: *gpu
  probe_simulation: *gpu
  predict_held_out: *gpu
  fit_model: *gpu
  predict_from_candidates: *gpu
  compute_neuron_maps: *gpu
  write_exciting_images: *gpu
  compare_gaudiness: *gpu
  compare_true_gaudy: *gpu
  choose_stimuli: *gpu
