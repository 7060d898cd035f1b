from .controls import CONTROLS as CONTROLS
from .controls.goal import Goal as Goal
from .controls.verdict import Verdict as Verdict
from .core.orders import ORDERS as ORDERS, Words as Words
from .diffusion.forward import Corruption as Corruption
from .diffusion.samplers import SAMPLERS as SAMPLERS
from .diffusion.settings import SAMPLER_SETTINGS as SAMPLER_SETTINGS
from .runtime.batch_file import read_batch as read_batch
from .runtime.describing import describe as describe
from .runtime.downloading import download_base as download_base
from .runtime.explaining import Why as Why
from .runtime.folders.common import shipped_models as shipped_models
from .runtime.forking import Fork as Fork, forks_of as forks_of
from .runtime.gpt2 import complete_with_gpt2 as complete_with_gpt2
from .runtime.importance import Importance as Importance, WordImportance as WordImportance, importance as importance
from .runtime.judging import judge as judge
from .runtime.model import Model as Model, load as load
from .runtime.sharing import clean as clean
from .runtime.surprisals import Surprisal as Surprisal
from .samples.opening import open_sample as open_sample
from .samples.sample import (
    MASK_RULE as MASK_RULE,
    Candidate as Candidate,
    Frame as Frame,
    Position as Position,
    Rival as Rival,
    Sample as Sample,
)
from .study.benchmark import benchmark as benchmark
from .study.protocol import evaluate as evaluate
from .study.published import published_results as published_results, published_settling as published_settling
from .study.scoring import Score as Score, score as score
from .study.settling import Settling as Settling, Timing as Timing, settling as settling
from .study.trainers.ensembles import ensemble as ensemble
from .study.trainers.parser import train_parser as train_parser
from .study.trainers.teacher import train_teacher as train_teacher
from .support.errors import InputError as InputError, NotDownloaded as NotDownloaded, TargetError as TargetError
from .support.progress import Progress as Progress
from .support.threads import side_by_side as side_by_side, threads as threads
from .syntax.analyser import Analyser as Analyser, Analysis as Analysis
from .syntax.labels import PHRASES as PHRASES, TAGS as TAGS
from .syntax.trees import Span as Span, Tree as Tree
from .text.corpus.e2e import download_e2e as download_e2e
from .text.corpus.reader import Corpus as Corpus, read_corpus as read_corpus
from .text.retyping import Layout as Layout
from .text.spacing import detokenize as detokenize, spaces as spaces
from .text.statistics import CorpusStatistics as CorpusStatistics
from .text.tokens import MAX_TOKENS as MAX_TOKENS, Token as Token
from .trainers import train as train
from .training.labelling import label as label
from .training.steering_run import train_steering as train_steering
