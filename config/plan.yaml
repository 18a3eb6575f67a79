# The loop of record, fit, choose and show. Paths are relative to this file.
# A plan is written once, to results/plans/NAME. Add a new one for each day.
images:
  photos: data/photos

plans:
  day1: &day
    pool: photos
    images: 500 # or a budget in `trials`; a tenth of the first day's become the fixed test set
    repeats: 2
    # Without this line, the first day is random images, which needs no network.
    strategy: {select: optimal, candidates: 6000}
    rig:
      degrees: 8
      pixels_per_degree: 28
      position: [0, 0] # degrees to the right of and above the fixation point
      aperture: circle # or soft, or none
      background: 128
      duration: 0.2 # seconds
      gap: 0.2
      blank_fraction: 0
      images_per_fixation: 1
  # day2: {<<: *day, fit: mine}

# After recording, add a column for each neuron to the plan's log.csv.
# fits:
#   mine:
#     sessions:
#       - {session: day1, images: results/plans/day1/stimuli, responses: results/plans/day1/log.csv}
