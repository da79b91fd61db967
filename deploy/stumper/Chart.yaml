apiVersion: v2
name: stumper
description: Sets fault-injection puzzles for root-cause-analysis agents, proves that they landed, and grades them
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
