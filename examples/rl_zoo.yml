# Hyperparameters for RL Zoo's `--algo ppo`. docs/frameworks.md has the command and the results.
# The Zoo has no MaskablePPO, so the policy is one that reads the mask from the observation.
ScatHand-v0:
  policy: scat_agents.networks.SuitPolicy
  policy_kwargs: "dict(width=64)"
  env_kwargs:
    opponents: greedy
  n_envs: 64
  n_timesteps: 100000
  n_steps: 32
  batch_size: 256
  n_epochs: 1
  learning_rate: lin_0.005
  gamma: 1.0
  gae_lambda: 0.6
  ent_coef: 0.02
