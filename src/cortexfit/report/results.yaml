# The title, description and columns of every result, by directory. The report shows results in this
# order, and the manual's list of outputs is generated from it. A capitalised word is a wildcard.
# A column NAME_low or NAME_high bounds the 95% interval of NAME, and needs no entry.
fits:
  population.png:
    title: The population
    description: >-
      Where the fit locates receptive fields, the first panel shows each neuron's centre as a dot,
      with a circle of one standard deviation. Each readout's panel plots a neuron's held-out r²
      against its noise ceiling, so a perfect model would lie on the diagonal. With several
      readouts, the last panels give the differences in mean r², with 95% intervals.
  learning.png:
    title: The learning curve
    description: >-
      The mean held-out r² of one fold is plotted against the number of training images. Dots are
      measured, dotted lines are forecast, and bands are 95% intervals. The legend gives the r² that
      another session like this one is forecast to add.
  best_READOUT.png:
    title: The best-predicted neurons
    description: >-
      Each row is one neuron. From the left, it shows the weight that the readout gives to each
      position of the image (brighter is more), the five images with the highest predicted
      response, and the five with the highest recorded response. The last panel plots recorded
      against held-out predicted responses, in the units of the response file.
  exciting_images.png:
    title: The most-exciting images
    description: >-
      Each image was synthesised to maximise one neuron's predicted response, within a contrast
      budget. It is a prediction until you show it to the neuron.
  backbones.png:
    title: The candidate layers
    description: >-
      The mean held-out r² of each candidate layer by itself is shown with its 95% interval. Each
      line is one network at one input size.
  summary.csv:
    title: Mean scores
    description: Each row is one readout on one session and region.
    columns:
      readout: &readout The name of the readout.
      session: &session The name of the session.
      role: &session_role Whether the session is a `test` or a `validation` session.
      neurons: The number of neurons that have a score.
      unscored: The number of neurons with a prediction that is not a finite number.
      images: &scored_images The number of images that were scored.
      r2: &mean_r2 The mean over neurons of the held-out r², which is Pearson's r times its absolute value.
      explained_variance: The mean fraction of the responses' variance that the predictions explain.
      r2_corrected: The r² corrected for trial noise, for which a perfect model scores 1.
      neurons_with_repeats: The number of neurons behind `r2_corrected`.
      region: &region The brain region, if the neurons have labels.
      noise_ceiling: The mean r² that a perfect model would reach on these noisy responses.
  differences.csv:
    title: Differences between readouts
    description: Each row compares two readouts on the same images and neurons.
    columns:
      session: *session
      region: *region
      readout: *readout
      reference: The readout that it is compared with.
      r2_difference: The mean r² of `readout` minus that of `reference`.
  advice.csv:
    title: What more trials would give
    description: >-
      A `budget` row forecasts the score after further trials. A `target` row counts the further
      trials that a score needs, where `inf` means that the curve may never reach it.
    columns:
      readout: *readout
      session: *session
      question: Either `budget` or `target`.
      repeats: The number of times that each new image is shown.
      new_images: The number of new images.
      trials: The number of further trials.
      r2: The forecast mean r², or the target.
  backbones.csv:
    title: Scores of the candidate layers
    description: Each row is one candidate layer by itself, on one session and region.
    columns:
      session: *session
      region: *region
      network: &network The name of the network.
      layer: &layer The name of the layer.
      image_size: The width in pixels of the network's input.
      weight: The layer's weight in the combined model, averaged over folds.
      r2: *mean_r2
  neurons.csv:
    title: Every neuron
    description: Each row is one neuron under one readout.
    columns:
      readout: *readout
      session: *session
      neuron: &neuron The name of the neuron.
      r2: &neuron_r2 The held-out r², which is Pearson's r times its absolute value.
      explained_variance: The fraction of the responses' variance that the predictions explain.
      r2_corrected: The r² corrected for trial noise, for which a perfect model scores 1.
      images: *scored_images
      note: The reason why a score is missing.
      role: *session_role
      region: *region
      mean_response: The mean response, in the units of the response file.
      reliability: The correlation over images between the odd and the even repeats.
      noise_ceiling: The r² that a perfect model would reach on these noisy responses.
      drift: The correlation between response and trial number, among repeats of one image.
      p: The one-sided p-value for a held-out correlation above 0.
      rf_x: The horizontal centre of the receptive field.
      rf_y: The vertical centre of the receptive field.
      rf_size: The standard deviation of the receptive field.
      rf_unit: The unit and origin of those three columns.
  learning.csv:
    title: The points of the learning curve
    description: Each row is a measured or forecast score.
    columns:
      readout: *readout
      session: *session
      kind: One of `measured`, `forecast` and `gain from another session`.
      images: The number of this session's training images.
      r2: The mean held-out r², or its gain.
  predictions.csv: &predictions
    title: Held-out predictions
    description: Each row is one neuron's response to one image.
    columns:
      readout: *readout
      session: *session
      image: &image The name of the image's file.
      neuron: *neuron
      predicted: The prediction of a model that did not learn from this image.
      recorded: The mean recorded response.
      baseline: That model's mean prediction. Subtract it before you pool the folds.
  best_READOUT.csv:
    <<: *predictions
    title: Held-out predictions of the best-predicted neurons
  preferred_READOUT.csv:
    title: Preferred images
    description: Each neuron has five rows, for its five strongest responses.
    columns:
      session: *session
      neuron: *neuron
      rank: The rank of the response, where 1 is the strongest.
      predicted_image: The image with the predicted response of that rank.
      predicted: That prediction, which is not held out.
      recorded_image: The image with the recorded response of that rank.
      recorded: That mean response.
  exciting_images.csv:
    title: The neurons of the most-exciting images
    description: Each row is one file of `exciting_images.zip`.
    columns:
      neuron: *neuron
      r2: *neuron_r2
      highest_recorded: The neuron's highest mean response to a recorded image.
      predicted: Its predicted response to the synthesised image, which is usually too high.
      image: *image

searches:
  layers.png:
    title: Each layer's score
    description: >-
      A score is the squared correlation between a layer's RDM and a subject's, as a fraction of the
      upper noise ceiling if there are several subjects. Circles are held-out scores, with the
      preprocessing chosen on other stimuli. Squares are the conventional analysis of the plain
      features. Bars are 95% intervals, and open markers are significantly below the best layer.
  timecourse.png:
    title: Scores over time
    description: >-
      The left panel shows each model's held-out score at each time point, with bars under its
      significant clusters. The right panel shows the same for each layer, faded where it is not
      significant. Time is in the unit of an RDM file's times, or in seconds for patterns.
  heldout.png:
    title: The chosen models
    description: >-
      These are the held-out scores of the best cell, of the mean of the top five cells, and of the
      combined model, with 95% intervals. The grey band spans the noise ceilings.
  rdms.png:
    title: The RDMs
    description: >-
      Each square has a row and a column for every stimulus. Its colours give the dissimilarity of
      each pair of stimuli, as a percentile within that RDM.
  factors.png:
    title: The effect of each factor
    description: >-
      A dot is the change in the selection score that a level brings on average, with a 95% interval
      over subjects. A tick marks the best cell with that level. Selection scores are not held out.
  depth.png:
    title: Score against depth
    description: >-
      Each layer's best selection score is plotted from the first layer, at 0, to the last, at 1.
      Selection scores are not held out, so the best are optimistic.
  layers.csv:
    title: Scores of the layers
    description: Each row is one layer against one target.
    columns:
      dataset: &dataset The name of the dataset.
      target: &target The name of the brain region or time window.
      network: *network
      layer: *layer
      depth: &depth The layer's position in its network, from 0 to 1.
      rho: &rho The held-out correlation with a subject's RDM, averaged over subjects.
      score: &score The mean of rho times its absolute value, as a fraction of the upper ceiling.
      low: &low The lower end of the 95% interval of `score`.
      high: &high The upper end of that interval.
      p: &search_p The p-value against chance, from permuted stimuli.
      p_vs_best: The corrected p-value of the paired test against the best layer.
      tied: Whether that p-value is at least 0.05.
      plain_rho: The correlation of the plain features, on all stimuli.
      plain_score: The score of the plain features.
      plain_low: The lower end of the 95% interval of `plain_score`.
      plain_high: The upper end of that interval.
      plain_p: The p-value of the plain features against chance.
      plain_p_vs_best: The corrected p-value against the best layer's plain features.
      plain_tied: Whether that p-value is at least 0.05.
      lower_ceiling: &lower_ceiling The lower noise ceiling, on the scale of `score`.
      upper_ceiling: &upper_ceiling The upper noise ceiling, on the scale of `score`.
      cell: The layer's best cell on all the selection data.
      scheme: &scheme How the score was held out, as `folds`, `test` or `same_stimuli`.
      comparison: &comparison The kind of correlation.
  heldout.csv:
    title: Scores of the chosen models
    description: Each row is one model against one target.
    columns: &held_out_columns
      dataset: *dataset
      target: *target
      model: &model The model, which is `best`, `top5`, `combined` or one of your own.
      rho: *rho
      score: *score
      low: *low
      high: *high
      p: *search_p
      over_top5: The model's score minus that of `top5`.
      lower_ceiling: *lower_ceiling
      comparison: *comparison
      scheme: *scheme
  transfer.csv:
    title: Transfer between datasets
    description: Each dataset is scored with the models that the other datasets choose.
    columns: *held_out_columns
  ceilings.csv:
    title: Noise ceilings
    description: The best possible model's mean squared correlation lies between the two ceilings.
    columns:
      dataset: *dataset
      target: *target
      subjects: The number of subjects.
      lower: The mean squared correlation of each subject with the mean of the others.
      upper: The same with the mean of all subjects.
  timecourse.csv:
    title: Scores at each time point
    description: Each row is one layer or model at one time point.
    columns:
      dataset: *dataset
      target: *target
      model: The curve, which is `best`, `top5`, `NETWORK/LAYER` or a model of your own.
      network: *network
      layer: *layer
      time: The time, in the unit of an RDM file's times, or in seconds for patterns.
      rho: *rho
      score: The score, as a fraction of the highest upper ceiling of any time point.
      lower_ceiling: *lower_ceiling
      upper_ceiling: *upper_ceiling
      cluster: The number of the cluster that contains the time point, or 0.
      p: That cluster's p-value, corrected for all time points and curves.
      significant: Whether `p` is below 0.05.
      comparison: *comparison
  layer_pairs.csv:
    title: Tests between layers
    description: Each row compares two layers on the same stimuli and subjects.
    columns:
      dataset: *dataset
      target: *target
      analysis: Either `held_out` or `plain`.
      network: *network
      layer: *layer
      other_network: The network of the second layer.
      other_layer: The second layer.
      difference: The first layer's rho minus the second's.
      low: The lower end of the 95% interval of `difference`.
      high: *high
      p: The two-sided p-value.
      p_corrected: The same, corrected for all pairs by Holm's method.
  cells.csv:
    title: Selection scores of all cells
    description: Each row is one cell against one target. These scores are not held out.
    columns:
      cell: &cell The name of the cell.
      dataset: *dataset
      target: *target
      network: *network
      layer: *layer
      scale: &scale The image's width, as a fraction of the network's input.
      noise: &noise The blur or jitter that was applied to the image.
      pool: &pool The width to which the layer's map was averaged.
      depth_average: &depth_average Whether the channels were averaged.
      pca: &pca Whether the features were reduced to their principal components.
      rho: The correlation with a subject's RDM, averaged over subjects.
      score: *score
      role: Whether the dataset is for `select` or for `test`.
      subjects: Whether the subjects are simulated.
  models.csv:
    title: The terms of the chosen models
    description: Each row is one cell or image RDM of one model.
    columns:
      target: *target
      model: *model
      weight: The weight of this term.
      cell: *cell
      network: *network
      layer: *layer
      scale: *scale
      noise: *noise
      pool: *pool
      depth_average: *depth_average
      pca: *pca
  ties.csv:
    title: The leading cells
    description: Each row is one of the cells with the highest selection scores.
    columns:
      target: *target
      cell: *cell
      selection_score: The score on all the selection data.
      tied: Whether the best cell fails to beat it reliably.
  factors.csv:
    title: Effects of the factors
    description: Each row is one level of one factor.
    columns:
      factor: The name of the factor.
      level: The level of that factor.
      best: The highest selection score of a cell with that level.
      effect: The mean change in the selection score that the level brings.
      target: *target
  depth.csv:
    title: Selection scores by depth
    description: Each row is one layer against one target.
    columns:
      network: *network
      layer: *layer
      depth: *depth
      score: The highest selection score of the layer's cells.
      target: *target

simulations:
  curves.png:
    title: Learning curves
    description: >-
      Each panel is one readout, and each line is one strategy for choosing training images. A line
      is the mean held-out r² over runs, and its band is one standard deviation.
  summary.csv:
    title: Final scores and gains
    description: Each row is one readout under one strategy. Intervals are over paired runs.
    columns:
      readout: *readout
      strategy: &strategy The name of the strategy.
      learning_rate: &learning_rate The learning rate, for a readout that has one.
      final_r2: The held-out r² after the last session.
      final_gain: That score minus the score of the strategy `normal`.
      mean_gain: The same difference, averaged over the scored sessions.
      sessions_to_match: The sessions needed to reach the final score of `normal`.
      simulation: &simulation The name of the simulation.
      images: &image_set The image set.
      neurons: &simulated_neurons The simulated neurons.
      backbone: &backbone The features that the readout learned from.
      noise: &trial_noise The trial noise of the training responses.
      images_per_session: &session_size The number of images in a session.
      variant: &variant Which variant of a paper's figure the simulation belongs to.
      protocol: &protocol Either `corrected` or `published`.
      metric: &metric The score that `r2` stands for.
      schedule: &schedule The number and the size of the sessions.
  curves.csv:
    title: The points of the learning curves
    description: Each row is one readout under one strategy, after one session of one run.
    columns:
      readout: *readout
      strategy: *strategy
      run: The number of the run.
      session: The number of sessions so far.
      r2: The held-out score that `metric` names.
      explained_variance: The mean fraction of the true responses' variance that is explained.
      signed_r2: The mean over neurons of Pearson's r times its absolute value.
      unsigned_r2: The mean over neurons of r squared.
      squared_mean_r: The square of the mean of r.
      rate: Whether the learning rate is `tuned`, `shared` or the readout's `own`.
      learning_rate: *learning_rate
      simulation: *simulation
      images: *image_set
      neurons: *simulated_neurons
      backbone: *backbone
      noise: *trial_noise
      images_per_session: *session_size
      variant: *variant
      protocol: *protocol
      metric: *metric
      transform: The strategy's transform.
      level: The first numeric option that the strategy gives that transform, or else the default of its first option.
      share: The fraction of a session that the strategy transforms or selects.
      selector: The strategy's selector, or `random`.
      members: The number of members in the readout's ensemble.
      activation: The readout's activation function.
      feature_scale: The factor by which the readout multiplies raw features.
      schedule: *schedule

plans:
  contact_sheet.pdf:
    title: The stimuli
    description: >-
      Every stimulus of the plan is shown as the rig will show it. The histograms give each
      stimulus's mean luminance, as a fraction of white, and its root-mean-square contrast.
  conditions.csv:
    title: The conditions
    description: Each row is one stimulus.
    columns:
      image: &stimulus The path of the stimulus's file, within the plan's directory.
      source: The image of the pool that it was made from, or the neuron that it should excite.
      transform: The transform that was applied to it.
      role: One of `test`, `new`, `requeued`, `exciting` and `blank`.
      repeats: The number of its trials.
      luminance: Its mean luminance inside the aperture, as a fraction of white.
      contrast: The standard deviation of that luminance, divided by its mean.
  trials.csv:
    title: The order of trials
    description: Each row is one presentation.
    columns:
      trial: &trial The number of the trial, from 1.
      image: *stimulus
  log.csv:
    title: The log to fill in
    description: It has the rows of `trials.csv`. Add a column for each neuron.
    columns:
      trial: *trial
      image: *stimulus
      aborted: Put 1 here for a trial that failed.
  psychopy.csv:
    title: The trials for PsychoPy
    description: Each row is one presentation.
    columns:
      trial_number: *trial
      fixation_number: The number of the period of fixation that contains the trial.
      image_file: *stimulus
      x_degrees: The stimulus's centre, in degrees to the right of the fixation point.
      y_degrees: Its centre, in degrees above the fixation point.
      size_pixels: Its width and height in pixels.
      pixels_per_degree: The scale of the display.
      duration_seconds: The time for which it is shown.
      gap_seconds: The time for which the background is shown after it.
      background_level: The grey level of the background, from 0 to 255.

figures:
  league.png:
    title: The league table of strategies
    description: >-
      Each dot is the number of trials that a strategy needs to match random images, as a ratio, so
      that below 1 is better. Bars are 95% intervals over paired runs. Green bars lie wholly below 1,
      and red bars wholly above it.
  gaudy_conditions.png:
    title: When gaudy images help
    description: >-
      The held-out r² with half of the images gaudy, minus that with normal images, is shown for
      each learning rate and scale of the features.
  true_gaudy.png:
    title: Recorded gaudy images
    description: >-
      Readouts learned from equally many recorded images, of which none, half or all were gaudy.
      They were scored by r² on held-out normal images.
  gaudy_fig1.png:
    title: Cowley & Pillow's Figure 1
    description: >-
      A generalised linear model learns a simulated Gabor neuron from normal or gaudy images. Curves
      are the mean held-out r² over runs, and bands are one standard deviation.
  gaudy_fig2.png:
    title: Cowley & Pillow's Figure 2
    description: >-
      Readouts learn the units of a network from normal images, or from a mix with gaudy ones. Curves
      are the mean held-out r² over runs, and bands are one standard deviation.
  gaudy_fig3.png:
    title: Cowley & Pillow's Figure 3
    description: >-
      The panels compare the responses and prediction errors that normal and gaudy images cause, and
      test whether the images' edges explain the difference.
  gaudy_fig4.png:
    title: Cowley & Pillow's Figure 4
    description: Gaudy images are compared, by held-out r², with images chosen by active learning.
  gaudy_fig5.png:
    title: Cowley & Pillow's Figure 5
    description: >-
      Readouts learn recorded neurons from the most gaudy-like images or from random ones, and are
      scored by r² on other sessions.
  gaudy_suppNUMBER.png:
    title: A supplementary figure of Cowley & Pillow
    description: Each panel's heading names the control that it repeats from the paper's supplement.
  search_fig1.png:
    title: Jozwik et al.'s Figure 1
    description: The factors of the grid are listed with their levels.
  search_fig2.png:
    title: Jozwik et al.'s Figure 2
    description: The cells' selection scores are shown for each target. They are not held out.
  search_table1.png:
    title: Jozwik et al.'s Table 1
    description: The five cells with the highest selection scores are listed for each target.
  league.csv:
    title: The trials that each strategy needs
    description: Each row is one strategy in one simulation. Intervals are over paired runs.
    columns:
      simulation: *simulation
      neurons: *simulated_neurons
      noise: *trial_noise
      schedule: *schedule
      readout: *readout
      strategy: *strategy
      runs: The number of runs.
      r2: The held-out r² after the last session.
      gain: That score minus the score of the strategy `normal`.
      trials: The trials needed to match `normal`, as a ratio.

".":
  claims.csv:
    title: The papers' claims
    description: Each row is one claim under one condition.
    columns:
      claim: What the paper claims.
      paper: The paper that makes the claim.
      measured: The value that was measured.
      low: The lower end of its 95% interval.
      high: *high
      scale: The config's `scale`.
      verdict: One of `reproduced`, `not reproduced`, `inconclusive` and `not run`.
      measure: What was measured.
      condition: The study in which it was measured.
