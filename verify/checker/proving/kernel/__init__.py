"""The trusted part of the prover. It alone can accept a proof, and it imports no tactic, solver, search or printer."""
