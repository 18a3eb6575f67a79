# Every file of the workflow. WORK is `cache`, or a directory in it if projects share the cache.
RESULTS = project.results
WORK = project.work_directory
RESULT = f"{RESULTS}/{{name}}"

# Shared inputs
DOWNLOAD = f"{WORK}/downloads/{{download}}"
IMAGE_INDEX = f"{WORK}/images/{{images}}/index.npz"
NETWORK = f"{WORK}/networks/{{network}}/network.json"
WEIGHTS = f"{WORK}/networks/{{network}}/weights.safetensors"
CIFAR = f"{WORK}/cifar/{{dataset}}.npz"

# Files of several kinds of study
STUDY = f"{WORK}/{{kind}}/{{study}}"
FEATURE_SHAPES = f"{STUDY}/shapes.json"
READOUT_CHECK = f"{STUDY}/checks/readouts/{{readout}}.json"
STRATEGY_CHECK = f"{STUDY}/checks/strategies.json"
IMAGE_SPLIT = f"{STUDY}/image_split.json"
GENERATOR = f"{STUDY}/generators/{{strategy}}.safetensors"

FEATURE_STORE = f"{RESULTS}/features/{{feature_set}}.zarr"

# Simulations. A features file is a manifest of the Zarr stores under cache/arrays/features.
SIMULATION = f"{WORK}/simulations/{{simulation}}"
SIMULATION_SPLIT = f"{SIMULATION}/image_split.json"
PIXELS = f"{SIMULATION}/pixels/{{transform}}.json"
FEATURES = f"{SIMULATION}/features/{{role}}/{{transform}}.json"
SIMULATED_NEURONS = f"{SIMULATION}/neurons.npz"
TUNED_RATE = f"{SIMULATION}/rates/{{readout}}/{{strategy}}.json"
RUN_CURVES = f"{SIMULATION}/runs/{{readout}}/run{{run}}.json"
RUN_EXAMPLES = f"{SIMULATION}/runs/{{readout}}/run{{run}}_examples.npz"
TEST_EXAMPLES = f"{SIMULATION}/examples.npz"
PROBES = f"{SIMULATION}/probes"
SIMULATION_RESULTS = f"{RESULTS}/simulations/{{simulation}}"
CURVES = f"{SIMULATION_RESULTS}/curves.csv"

# Fits
FIT = f"{WORK}/fits/{{fit}}"
SESSION_RESPONSES = f"{FIT}/responses/{{session}}.npz"
SESSION_SPLIT = f"{FIT}/split.json"
SESSION_FEATURES = f"{FIT}/features/{{session}}.json"
FOLD_PREDICTIONS = f"{FIT}/folds/{{readout}}/fold{{fold}}_{{percent}}percent.npz"
PROVENANCE_CHECK = f"{FIT}/checks/provenance.json"
PRIOR = f"{FIT}/prior.npz"
CANDIDATE_PREDICTIONS = f"{FIT}/candidates/fold{{fold}}.npz"
RECEPTIVE_FIELDS = f"{FIT}/receptive_fields/{{readout}}.csv"
NEURON_MAPS = f"{FIT}/maps/{{readout}}.npz"
GAUDINESS_SCORES = f"{FIT}/gaudiness/run{{run}}.csv"
GAUDINESS_EXAMPLES = f"{FIT}/gaudiness/run{{run}}_examples.npz"
TRUE_GAUDY_SCORES = f"{FIT}/true_gaudy/{{readout}}.csv"
REMOVED_READOUTS = f"{FIT}/removed/files.json"
FIT_RESULTS = f"{RESULTS}/fits/{{fit}}"
NEURON_SCORES = f"{FIT_RESULTS}/neurons.csv"
READOUT_DIFFERENCES = f"{FIT_RESULTS}/differences.csv"
PREDICTIONS = f"{FIT_RESULTS}/predictions.csv"
PREDICTION_ARRAYS = f"{FIT_RESULTS}/predictions.npz"
SCORE_VOLUME = f"{FIT_RESULTS}/volumes/{{readout}}/{{session}}/{{column}}.nii.gz"
BACKBONE_SCORES = f"{FIT_RESULTS}/backbones.csv"
LEARNING_CURVE = f"{FIT_RESULTS}/learning.csv"
EXCITING_IMAGES = f"{FIT_RESULTS}/exciting_images.zip"
EXCITING_NEURONS = f"{FIT_RESULTS}/exciting_images.csv"
MODEL_DIRECTORY = f"{FIT_RESULTS}/models/{{readout}}"
MODEL = f"{MODEL_DIRECTORY}/model.json"
MODEL_TENSORS = [
    f"{MODEL_DIRECTORY}/readout.safetensors",
    f"{MODEL_DIRECTORY}/network.json",
    f"{MODEL_DIRECTORY}/weights.safetensors",
]

# Searches. An RDMs file is a manifest of the Zarr stores under cache/arrays/rdms.
SEARCH = f"{WORK}/searches/{{search}}"
TARGET_RDMS = f"{SEARCH}/targets/{{dataset}}.npz"
LAYERS = f"{SEARCH}/layers/{{network}}.json"
GRID = f"{SEARCH}/grid.json"
GRID_RDMS = f"{SEARCH}/rdms/{{network}}/scale{{scale}}.json"
PLAIN_RDMS = f"{SEARCH}/rdms/{{network}}/plain.json"
CELL_RDMS = f"{SEARCH}/cells/{{cell}}.json"
SUBJECT_SCORES = f"{SEARCH}/subject_scores.npz"
MODEL_WEIGHTS = f"{SEARCH}/model_weights.json"
SEARCH_RESULTS = f"{RESULTS}/searches/{{search}}"
MODEL_RDMS = f"{SEARCH_RESULTS}/rdms.npz"
HELD_OUT_SCORES = f"{SEARCH_RESULTS}/heldout.csv"
LAYER_SCORES = f"{SEARCH_RESULTS}/layers.csv"
TIME_COURSES = f"{SEARCH_RESULTS}/timecourse.csv"
FACTOR_EFFECTS = f"{SEARCH_RESULTS}/factors.csv"
LAYER_DEPTHS = f"{SEARCH_RESULTS}/depth.csv"

# Plans
PLAN = f"{WORK}/plans/{{plan}}"
CANDIDATE_FEATURES = f"{PLAN}/candidates.json"
GENERATOR_TRAINING_IDS = f"{PLAN}/generator_images.json"
CHOSEN_STIMULI = f"{PLAN}/chosen"
CONDITIONS = f"{RESULTS}/plans/{{plan}}/conditions.csv"

# The papers
ACCURACIES = f"{WORK}/classifiers/{{classifier}}/run{{run}}.json"
SEARCH_CLAIMS = f"{WORK}/claims/searches.csv"
FIGURE_PDF = f"{RESULTS}/figures/{{figure}}.pdf"
FIGURE_PNG = f"{RESULTS}/figures/{{figure}}.png"
FIGURE_TABLE = f"{RESULTS}/figures/{{figure}}.csv"
