"""The works that a report or the manual cites, by the form in which they are cited."""

REFERENCES = {
    "Bonner & Epstein 2021": "Bonner, M. F. & Epstein, R. A. (2021). Object representations in the "
    "human brain reflect the co-occurrence statistics of vision and language. Nature "
    "Communications 12, 4081. doi:10.1038/s41467-021-24368-2",
    "Cichy et al. 2019": "Cichy, R. M., Roig, G., Andonian, A., Dwivedi, K., Lahner, B., "
    "Lascelles, A., Mohsenzadeh, Y., Ramakrishnan, K. & Oliva, A. (2019). The Algonauts Project: a "
    "platform for communication between the sciences of biological and artificial intelligence. "
    "arXiv:1905.05675",
    "Cowley & Pillow 2020": "Cowley, B. R. & Pillow, J. W. (2020). High-contrast 'gaudy' images "
    "improve the training of deep neural network models of visual cortex. Advances in Neural "
    "Information Processing Systems 33.",
    "Cowley et al. 2023": "Cowley, B. R., Stan, P. L., Pillow, J. W. & Smith, M. A. (2023). "
    "Compact deep neural network models of visual cortex. bioRxiv. doi:10.1101/2023.11.22.568315",
    "Jozwik et al. 2019": "Jozwik, K. M., Lee, M., Marques, T., Schrimpf, M. & Bashivan, P. "
    "(2019). Large-scale hyperparameter search for predicting human brain responses in the "
    "Algonauts challenge. bioRxiv. doi:10.1101/689844",
    "Kindel et al. 2019": "Kindel, W. F., Christensen, E. D. & Zylberberg, J. (2019). Using deep "
    "learning to probe the neural code for images in primary visual cortex. Journal of Vision "
    "19(4), 29. doi:10.1167/19.4.29",
    "Kriegeskorte et al. 2008": "Kriegeskorte, N., Mur, M., Ruff, D. A., Kiani, R., Bodurka, J., "
    "Esteky, H., Tanaka, K. & Bandettini, P. A. (2008). Matching categorical object "
    "representations in inferior temporal cortex of man and monkey. Neuron 60(6), 1126-1141.",
    "Mölder et al. 2021": "Mölder, F., Jablonski, K. P., Letcher, B. et al. (2021). Sustainable "
    "data analysis with Snakemake. F1000Research 10, 33. doi:10.12688/f1000research.29032.2",
    "Nili et al. 2014": "Nili, H., Wingfield, C., Walther, A., Su, L., Marslen-Wilson, W. & "
    "Kriegeskorte, N. (2014). A toolbox for representational similarity analysis. PLOS "
    "Computational Biology 10(4), e1003553. doi:10.1371/journal.pcbi.1003553",
    "Pospisil & Bair 2021": "Pospisil, D. A. & Bair, W. (2021). The unbiased estimation of the "
    "fraction of variance explained by a model. PLOS Computational Biology 17, e1009212. "
    "doi:10.1371/journal.pcbi.1009212",
}


def list_cited_references(text: str) -> list[str]:
    """Return the full reference of each key of `REFERENCES` that occurs in `text`."""
    return [reference for citation, reference in REFERENCES.items() if citation in text]
