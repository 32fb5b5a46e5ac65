# RL Zoo's hyperparameters for PPO. docs/how-to/ecosystem.md has the command.
FisherMarketScaled-v0:
  policy: MlpPolicy
  n_timesteps: 1000000
  n_envs: 64
  n_steps: 200  # n_buyers: the envs keep in step, so a shorter rollout sees one phase of the episode
  batch_size: 512
  n_epochs: 2
  learning_rate: lin_0.001
  gamma: 1.0  # any less hides the penalties at the end of the horizon
  gae_lambda: 0.5
  normalize: false  # the env is scaled already
  policy_kwargs: "dict(log_std_init=-2.5, activation_fn=nn.ReLU)"
