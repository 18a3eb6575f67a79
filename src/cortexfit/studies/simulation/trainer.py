"""Training one readout on the sessions of one strategy."""

import json
from collections.abc import Sequence
from pathlib import Path

import safetensors.torch

from cortexfit.config.strategies import Strategy
from cortexfit.features.sources import Stimuli
from cortexfit.progress import report_progress
from cortexfit.readouts.base import Readout, set_torch_seed
from cortexfit.readouts.online import OnlineReadout
from cortexfit.readouts.trials import Trials
from cortexfit.seeds import create_rng, derive_seed, shuffle_by_name
from cortexfit.storage.atomic import lock_directory, read_json, write_atomically, write_json
from cortexfit.studies.selection import Selection, StimulusSelector
from cortexfit.studies.simulation.experiment import Observations, concatenate_observations
from cortexfit.studies.simulation.runs import Run, Scores

MIN_SESSION_SIZE = 2


class StrategyTrainer:
    """One strategy of a run. Selections, scores and weights are checkpointed after each session.

    Parameters
    ----------
    learning_rate
        With a rate, the readout learns online. With None, it is refitted on all the data so far.
    scored_sessions
        The sessions, numbered from 1, after which the readout is scored.
    generator_file
        The generator of a strategy that synthesises images.
    """

    def __init__(
        self,
        run: Run,
        strategy: Strategy,
        learning_rate: float | None,
        scored_sessions: Sequence[int],
        generator_file: Path | None = None,
    ) -> None:
        self.run = run
        self.strategy = strategy
        self.learning_rate = learning_rate
        self.scored_sessions = scored_sessions
        self.generator_file = generator_file
        self._seed = run.config.seed
        self._first_selected_session = 2 if strategy.needs_model else 1
        self._label = f"{run.config.readout.name}, run {run.number}, {strategy.name}"
        self._checkpoint_directory = self._get_checkpoint_directory()
        self._readout: Readout | None = None
        self._trained_session_count = 0
        self._observations: dict[int, Observations] = {}

    def _get_checkpoint_directory(self) -> Path:
        """Names are not part of the key, so studies that train alike share a checkpoint."""
        config = self.run.config
        strategy = self.strategy
        workspace = self.run.experiment.workspace
        selection_settings = None
        if strategy.select:
            selector_settings = [strategy.select, strategy.pool, strategy.candidates]
            selection_settings = [selector_settings, config.pool_size, self.generator_file]
        return workspace.get_store_directory(
            "checkpoints",
            [config.code_version, workspace.precision],
            [self.run.experiment.key, self.run.number, self.run.sessions],
            [config.readout.code, config.readout.options, self.learning_rate],
            self.scored_sessions if self.learning_rate else None,
            [strategy.transform, strategy.share, strategy.repeats],
            selection_settings,
        )

    def compute_curve(self) -> list[Scores]:
        """Return the held-out scores after each scored session."""
        with lock_directory(self._checkpoint_directory):
            if self.learning_rate:
                return self._train_online(self.learning_rate)
            sessions = report_progress(self.scored_sessions, self._label, "fit")
            return [self._score_refitted_readout(session) for session in sessions]

    def get_final_readout(self) -> Readout:
        """Return the readout after the last session, training it if necessary."""
        self.compute_curve()
        return self._get_readout(len(self.run.sessions))

    def list_stimuli(self, session: int) -> list[Stimuli]:
        """Return a session's stimuli: the strategy's images first, and then the random ones.

        The images of a selector that needs a model are random too in session 1.
        """
        ids = self.run.sessions[session - 1]
        ids = ids[: max(MIN_SESSION_SIZE, len(ids) // (self.strategy.repeats or 1))]
        count = self.strategy.count_strategy_images(len(ids))
        if self.strategy.select and session >= self._first_selected_session and count:
            strategy_stimuli = self._get_selection(session, count).to_stimuli(self.strategy)
        else:
            strategy_stimuli = [Stimuli(ids[:count], self.strategy.transforms[0])]
        return [stimuli for stimuli in (*strategy_stimuli, Stimuli(ids[count:])) if stimuli.ids]

    def _get_selection(self, session: int, count: int) -> Selection:
        file = self._checkpoint_directory / f"selection{session}.npz"
        if not file.exists():
            self._select_images(session, count).save(file)
        return Selection.load(file)

    def _select_images(self, session: int, count: int) -> Selection:
        run = self.run
        used_ids = set(run.sessions[0] if self.strategy.needs_model else ())
        for session_ids in run.sessions:
            used_ids.update(session_ids[count:])
        for earlier_session in range(self._first_selected_session, session):
            used_ids.update(self._get_selection(earlier_session, count).ids.tolist())
        image_count = sum(map(len, run.sessions))
        pool = run.experiment.split.get_pool(run.number, image_count, run.config.pool_size)
        seed_names = (self._seed, "candidates", run.number, session)
        unused_ids = [image_id for image_id in pool if image_id not in used_ids]

        selector = StimulusSelector(
            self.strategy, run.experiment.backbone, self.generator_file, run.device_config
        )
        return selector.select(
            shuffle_by_name(unused_ids, *seed_names),
            count,
            self._get_readout(session - 1) if session > 1 else run.create_readout(),
            self._collect_trials(session - 1).features if session > 1 else None,
            create_rng(*seed_names),
        )

    def _record_session(self, session: int) -> Observations:
        if session not in self._observations:
            self._observations[session] = self.run.experiment.record_session(
                self.list_stimuli(session), self.strategy.repeats or 1, self.run.number, session
            )
        return self._observations[session]

    def _collect_trials(self, session_count: int) -> Trials:
        sessions = [self._record_session(session) for session in range(1, session_count + 1)]
        return Trials(*concatenate_observations(sessions))

    def _get_readout(self, session_count: int) -> Readout:
        """Return the readout after `session_count` sessions."""
        if self._readout is None or self._trained_session_count != session_count:
            assert not self.learning_rate, "an online readout holds only its latest weights"
            trials = self._collect_trials(session_count)
            readout = self.run.create_readout()
            with set_torch_seed(derive_seed(self._seed, "fit", self.run.number, session_count)):
                readout.fit(trials, self.run.device_config)
            self._readout = readout
            self._trained_session_count = session_count
        return self._readout

    def _score_refitted_readout(self, session: int) -> Scores:
        file = self._checkpoint_directory / f"scores{session}.json"
        if not file.exists():
            write_json(file, self.run.score_readout(self._get_readout(session), session))
        return read_json(file)

    def _train_online(self, learning_rate: float) -> list[Scores]:
        run = self.run
        readout = run.create_readout()
        assert isinstance(readout, OnlineReadout)
        checkpoint = self._checkpoint_directory / "state.safetensors"
        self._readout = readout
        self._trained_session_count, curve = _load_checkpoint(readout, checkpoint)

        sessions = range(self._trained_session_count + 1, len(run.sessions) + 1)
        for session in report_progress(sessions, self._label, "session"):
            features, responses = self._record_session(session)
            if session == 1:
                readout.fit_normalization(features)
            readout.partial_fit(
                run.device_config.to_tensor(
                    features[:], readout.get_input_dtype(run.device_config)
                ),
                run.device_config.to_tensor(responses),
                learning_rate,
                create_rng(self._seed, "order", run.number, session),
                run.device_config,
            )
            self._trained_session_count = session
            if session in self.scored_sessions:
                curve.append(run.score_readout(readout, session))
            with write_atomically(checkpoint) as temporary_path:
                metadata = {"progress": json.dumps([session, curve])}
                safetensors.torch.save_file(readout.state_dict(), temporary_path, metadata)
        return curve


def _load_checkpoint(readout: Readout, file: Path) -> tuple[int, list[Scores]]:
    """Load an intact checkpoint into `readout`. Returns its session count and its scores."""
    try:
        with safetensors.safe_open(file, "pt") as checkpoint:
            session_count, curve = json.loads(checkpoint.metadata()["progress"])
    except (FileNotFoundError, safetensors.SafetensorError):
        return 0, []
    readout.load_state_dict(safetensors.torch.load_file(file))
    return session_count, curve
