scheduler: greedy
# A job's parameter file covers its settings, its code and the user's files.
rerun-triggers: [mtime]
# A killed run resumes without any flag. cortexfit locks the results itself, with a lock that the
# system releases when a process dies.
rerun-incomplete: true
nolock: true
quiet: [host]
# How many jobs may use this machine's GPU at once.
resources: [gpu_jobs=2]
# A rule only waits for its worker, so it needs no Snakemake process of its own.
force-use-threads: true
