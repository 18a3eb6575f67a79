"""The built-in transforms, selectors and readouts: config name -> `module:callable`.

The names are public. They appear in configs, result tables, plan manifests and saved models, so a
callable can be renamed or moved without changing any of those.
"""

TRANSFORMS = {
    "normal": "cortexfit.images.transforms:apply_identity",
    "gaudy": "cortexfit.images.transforms:make_gaudy",
    "gaudy_channel": "cortexfit.images.transforms:make_gaudy_by_channel",
    "gaudy_median": "cortexfit.images.transforms:make_gaudy_by_median",
    "greyscale": "cortexfit.images.transforms:convert_to_greyscale",
    "flip": "cortexfit.images.geometry:flip_image",
    "crop": "cortexfit.images.geometry:crop_image",
    "gaudy_smoothed": "cortexfit.images.controls:make_gaudy_smoothed",
    "gaudy_textureless": "cortexfit.images.controls:make_gaudy_textureless",
    "gaudy_strong_edges": "cortexfit.images.controls:make_gaudy_strong_edges",
    "gaudy_weak_edges": "cortexfit.images.controls:make_gaudy_weak_edges",
    "contrast": "cortexfit.images.controls:scale_contrast",
    "gaudy_grey": "cortexfit.images.controls:make_gaudy_grey",
    "gaudy_inverted": "cortexfit.images.controls:make_gaudy_inverted",
    "gaudy_one_channel": "cortexfit.images.controls:make_gaudy_one_channel",
    "gaudy_dark": "cortexfit.images.controls:make_gaudy_dark",
    "gaudy_light": "cortexfit.images.controls:make_gaudy_light",
    "gaudy_agreeing": "cortexfit.images.controls:make_gaudy_agreeing",
}

SELECTORS = {
    "disagreement": "cortexfit.selection.disagreement:select_by_disagreement",
    "coreset": "cortexfit.selection.covering:select_coreset",
    "synthesis": "cortexfit.selection.synthesis:synthesise_images",
    "lcmd": "cortexfit.selection.covering:select_lcmd",
    "bait": "cortexfit.selection.designs:select_bait",
    "maxdet": "cortexfit.selection.designs:select_maxdet",
    "optimal": "cortexfit.selection.optimal:select_optimal",
    "drive": "cortexfit.selection.drive:select_by_drive",
}

READOUTS = {
    "glm": "cortexfit.readouts.glm:Glm",
    "paper_relu": "cortexfit.readouts.paper:PaperReadout",
    "paper_sigmoid": "cortexfit.readouts.paper:PaperReadout",
    "paper_linear": "cortexfit.readouts.paper:PaperReadout",
    "paper_ensemble": "cortexfit.readouts.ensemble:PaperEnsemble",
    "ridge": "cortexfit.readouts.ridge:Ridge",
    "factorised": "cortexfit.readouts.factorised:Factorised",
}
