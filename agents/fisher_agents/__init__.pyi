from .agent import Agent as Agent
from .learner import Learner as Learner
from .models import make_model as make_model
from .storage import load as load
from .storage import save as save
from .training import train as train
from .vec_env import NativeVecEnv as NativeVecEnv
