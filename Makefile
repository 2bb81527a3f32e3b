# Needs Python 3.11 to 3.14. make.py installs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
RUN := $(BIN)/tictacformer
AGENTS := dqn ddqn a2c ppo ddqn-refined champion

.PHONY: app test install install-dev lint retrain retrain-fading retrain-ultimate

app test install install-dev:
	@$(PYTHON) make.py $@

lint: install-dev node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# Only the linter needs Node.
node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

# Replaces everything in checkpoints/ but the earlier weights of ddqn-refined. It goes on with any
# runs that it made before.
retrain: retrain-fading retrain-ultimate

retrain-fading: install
	$(RUN) train --variant all no-MLP-wide no-norm smallest --preset full --resume --out runs/shipped
	$(RUN) train --variant 4-block 4-block-no-res 4-block-no-norm --resume --out runs/shipped
	$(RUN) train --variant all --preset full --resume --recipe imitation --out runs/shipped/imitation
	rm -rf checkpoints/2-head.snapshots
	cp -R runs/shipped/*.safetensors runs/shipped/*.json runs/shipped/2-head.snapshots checkpoints/
	cp runs/shipped/imitation/*.safetensors runs/shipped/imitation/*.json checkpoints/imitation/
	for model in 1-head 2-head; do \
		$(RUN) prove runs/shipped/$$model --repair checkpoints/$$model.safetensors \
			--out checkpoints/$$model.proof.json --overwrite || exit 1; \
	done
	$(RUN) study --out runs/shipped/study
	cp runs/shipped/study/solver/seed-0/[12]-head.safetensors \
		runs/shipped/study/solver/seed-0/[12]-head.history.json checkpoints/study/
	@# Again, since its examples are searched for on the weights that were just copied.
	$(RUN) study --out runs/shipped/study
	cp runs/shipped/study/study.json checkpoints/

retrain-ultimate: install
	$(RUN) ultimate train --agent ddqn-refined --steps 60000000 --resume --out runs/shipped-ultimate
	for agent in $(filter-out ddqn-refined,$(AGENTS)); do \
		$(RUN) ultimate train --agent $$agent --resume --out runs/shipped-ultimate || exit 1; \
	done
	for agent in $(AGENTS); do cp runs/shipped-ultimate/$$agent.* checkpoints/ultimate/; done
	$(RUN) ultimate tournament --overwrite --save checkpoints/ultimate/tournament.json
	rm -f runs/shipped-ultimate/exploits.json
	$(RUN) ultimate exploit $(AGENTS) --resume --out runs/shipped-ultimate/exploiters \
		--save runs/shipped-ultimate/exploits.json
	cp runs/shipped-ultimate/exploits.json checkpoints/ultimate/
	$(BIN)/python benchmarks/ultimate_studies.py population --out runs/shipped-ultimate/studies
	cp runs/shipped-ultimate/studies/population.json checkpoints/ultimate/
