"""The baseline of simulation.py: Cowley & Pillow's procedure in eager float32 PyTorch."""

import numpy as np
import timm
import torch
from PIL import Image
from torch import nn

IMAGE_SIZE = 224
EXTRACTION_BATCH_SIZE = 32
BATCH_SIZE = 64
EPOCH_COUNT = 5
NEURON_COUNT = 100
LEARNING_RATE = 0.08


class TruncatedNetwork:
    """A pretrained network up to its child `last_child`, followed by 2 x 2 average pooling.

    If `block_count` is given, only that many blocks of `last_child` run.
    """

    def __init__(self, name, image_size, last_child, block_count=None):
        network = timm.create_model(name, pretrained=True).eval()
        layers = []
        for child_name, child in network.named_children():
            layers.append(child)
            if child_name == last_child:
                break
        if block_count is not None:
            layers[-1] = layers[-1][:block_count]
        self.layers = nn.Sequential(*layers, nn.AvgPool2d(2))
        self.image_size = image_size
        self.mean = torch.tensor(network.pretrained_cfg["mean"]).view(3, 1, 1)
        self.std = torch.tensor(network.pretrained_cfg["std"]).view(3, 1, 1)

    @torch.no_grad()
    def __call__(self, images):
        """Return channels-first features of (n_images, height, width, 3) uint8 `images`."""
        feature_batches = []
        for batch in torch.as_tensor(images).split(EXTRACTION_BATCH_SIZE):
            pixels = batch.permute(0, 3, 1, 2).contiguous() / 255
            pixels = nn.functional.interpolate(pixels, self.image_size, mode="bilinear")
            feature_batches.append(self.layers((pixels - self.mean) / self.std))
        return torch.cat(feature_batches)


def load_networks():
    """Return the readout's backbone, and the network whose units are the simulated neurons."""
    backbone = TruncatedNetwork("resnet50.tv_in1k", IMAGE_SIZE, "layer3", block_count=2)
    neuron_network = TruncatedNetwork("inception_v3.tv_in1k", 299, "Mixed_6b")
    return backbone, neuron_network


def load_images(files):
    size = (IMAGE_SIZE, IMAGE_SIZE)
    return np.stack([Image.open(file).convert("RGB").resize(size) for file in files])


def build_paper_readout(channel_count=1024):
    """Build the paper's ReLU readout for features of shape (channel_count, 7, 7)."""
    layers = [
        nn.Conv2d(channel_count, channel_count, 1, groups=channel_count, bias=False),
        nn.Conv2d(channel_count, 512, 1),
    ]
    for _ in range(3):
        layers += [
            nn.Conv2d(512, 512, 3, padding=1, groups=512, bias=False),
            nn.Conv2d(512, 512, 1),
            nn.BatchNorm2d(512),
            nn.ReLU(),
        ]
    layers += [nn.Conv2d(512, 512, 7, groups=512), nn.Flatten(), nn.Linear(512, NEURON_COUNT)]
    return nn.Sequential(*layers)


class SgdTrainer:
    """Trains `model` on the mean squared error, by momentum SGD with gradient clipping."""

    def __init__(self, model):
        self.model = model
        self.optimiser = torch.optim.SGD(model.parameters(), LEARNING_RATE, momentum=0.7)

    def train_batch(self, features, responses):
        self.optimiser.zero_grad()
        nn.functional.mse_loss(self.model(features), responses).backward()
        nn.utils.clip_grad_value_(self.model.parameters(), 100)
        self.optimiser.step()

    def train_session(self, features, responses):
        """Train for EPOCH_COUNT epochs. Each drops its incomplete batch."""
        self.model.train()
        epoch_size = len(features) // BATCH_SIZE * BATCH_SIZE
        for _ in range(EPOCH_COUNT):
            for indices in torch.randperm(len(features))[:epoch_size].split(BATCH_SIZE):
                self.train_batch(features[indices], responses[indices])

    @torch.no_grad()
    def predict(self, features):
        self.model.eval()
        return torch.cat([self.model(batch) for batch in features.split(BATCH_SIZE)])


def make_gaudy(images):
    """Threshold each of `images` at its mean intensity."""
    return 255 * (images >= images.mean(axis=(1, 2, 3), keepdims=True))


def select_units(activations):
    """Return NEURON_COUNT unit indices, evenly spaced over the upper half of the variance ranks."""
    unit_count = activations.shape[1]
    ranks = torch.linspace(unit_count / 2, unit_count - 1, NEURON_COUNT).long()
    return activations.var(dim=0).argsort()[ranks]


def compute_mean_r2(predicted, observed):
    correlations = torch.corrcoef(torch.hstack([predicted, observed]).T)
    return correlations.diagonal(NEURON_COUNT).square().mean()


def run_simulation(files, session_count, images_per_session, test_image_count):
    """Run one readout once with the gaudy strategy, and return its test r2 after each session.

    The first session's images also select and calibrate the neurons.
    """
    backbone, neuron_network = load_networks()
    trainer = SgdTrainer(build_paper_readout())
    test_images = load_images(files[:test_image_count])
    test_features = backbone(test_images)
    test_activations = neuron_network(test_images).flatten(1)

    gaudy_count = images_per_session // 2
    scores = []
    for session_index in range(session_count):
        start = test_image_count + session_index * images_per_session
        images = load_images(files[start : start + images_per_session])
        images[:gaudy_count] = make_gaudy(images[:gaudy_count])
        activations = neuron_network(images).flatten(1)
        if session_index == 0:
            unit_indices = select_units(activations)
            mean = activations[:, unit_indices].mean(dim=0)
            sd = activations[:, unit_indices].std(dim=0)
        trainer.train_session(backbone(images), (activations[:, unit_indices] - mean) / sd)
        predicted = trainer.predict(test_features)
        scores.append(compute_mean_r2(predicted, test_activations[:, unit_indices]))
    return scores
