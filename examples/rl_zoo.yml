# Hyperparameters for RL Zoo's `--algo ppo`. docs/frameworks.md has the command and the results.
ScatHand-v1:
  policy: MlpPolicy
  env_kwargs:
    opponents: greedy
  n_envs: 64
  n_timesteps: 200000
  n_steps: 32
  batch_size: 256
  n_epochs: 2
  learning_rate: lin_0.005
  gamma: 1.0
  gae_lambda: 0.6
  ent_coef: 0.02
