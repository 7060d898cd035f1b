from .api.bases import download_base as download_base
from .api.batch import read_batch as read_batch
from .api.cleaning import clean as clean
from .api.gpt2 import complete_with_gpt2 as complete_with_gpt2
from .api.importance import Importance as Importance, WordImportance as WordImportance, importance as importance
from .api.judging import judge as judge
from .api.model import Model as Model, load as load
from .base.errors import InputError as InputError, TargetError as TargetError
from .base.progress import Progress as Progress
from .base.threads import side_by_side as side_by_side, threads as threads
from .controls import CONTROLS as CONTROLS
from .controls.goal import Goal as Goal
from .controls.verdict import Verdict as Verdict
from .diffusion.forward import Corruption as Corruption
from .diffusion.orders import ORDERS as ORDERS, SAMPLING_ORDERS as SAMPLING_ORDERS
from .diffusion.orders.order import Words as Words
from .diffusion.samplers import SAMPLERS as SAMPLERS
from .diffusion.samplers.settings import SAMPLER_SETTINGS as SAMPLER_SETTINGS
from .evaluation.benchmark import benchmark as benchmark
from .evaluation.protocol import evaluate as evaluate
from .evaluation.published import published_results as published_results, published_settling as published_settling
from .evaluation.scoring import Score as Score, score as score
from .evaluation.settling import Settling as Settling, Timing as Timing, settling as settling
from .samples.opening import open_sample as open_sample
from .samples.sample import (
    MASK_RULE as MASK_RULE,
    Candidate as Candidate,
    Frame as Frame,
    Hypothesis as Hypothesis,
    Position as Position,
    Rival as Rival,
    Sample as Sample,
)
from .syntax.analyser import Analyser as Analyser, Analysis as Analysis
from .syntax.labels import PHRASES as PHRASES, TAGS as TAGS
from .syntax.trees import Span as Span, Tree as Tree
from .systems.folders import (
    shipped_adapters as shipped_adapters,
    shipped_baselines as shipped_baselines,
    shipped_models as shipped_models,
)
from .text.corpus.e2e import download_e2e as download_e2e
from .text.corpus.reader import Corpus as Corpus, read_corpus as read_corpus
from .text.retyping import Layout as Layout
from .text.spacing import detokenize as detokenize, spaces as spaces
from .text.statistics import CorpusStatistics as CorpusStatistics
from .text.tokens import MAX_TEXT_TOKENS as MAX_TEXT_TOKENS, MAX_TOKENS as MAX_TOKENS, Token as Token
from .training.ensembles import ensemble as ensemble
from .training.labelling import label as label
from .training.parser import train_parser as train_parser
from .training.run import train as train
from .training.steering import train_steering as train_steering
from .training.teacher import train_teacher as train_teacher
