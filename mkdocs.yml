site_name: Battleship
site_description: A fast, seeded Battleship environment for Gymnasium and PettingZoo
strict: true
use_directory_urls: false # so that the built pages also open straight from the disk

theme:
  name: readthedocs
  highlightjs: false # it would be fetched at every visit; Pygments colours the code instead
  navigation_depth: 3
extra_css: [style.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

hooks: [scripts/source_pages.py]

markdown_extensions:
  - md_in_html
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, train]
          options:
            preload_modules: [battleship_env]
            docstring_style: google
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start here:
      - Overview: index.md
      - Tutorial: tutorial.md
  - Guides:
      - Use an RL library: libraries.md
      - Train: training.md
      - Train your own network: networks.md
      - Change the game: wrappers.md
      - Search and self-play: search.md
      - Record offline data: offline.md
      - Compare agents: evaluation.md
      - Use and write agents: agents.md
      - Evaluate your own policy: policies.md
      - Test a language model: language-models.md
      - Diagnose a policy: diagnosis.md
      - Make a report: reports.md
      - From runs to a paper: papers.md
      - Use more cores: scaling.md
      - Choose where ships hide: hiding.md
      - Attack a policy: exploitability.md
      - Play in the browser: browser.md
      - Play and watch: playing.md
      - Get advice for a game on paper: advice.md
      - Run a class competition: tables.md
  - Reference:
      - Rules: rules.md
      - Hunt: envs/hunt.md
      - Duel: envs/duel.md
      - Salvo: envs/salvo.md
      - Classic: envs/classic.md
      - Hide: envs/hide.md
      - Rangefinder: envs/rangefinder.md
      - Memory: envs/memory.md
      - Two players: envs/two-player.md
      - Trained agents: learnt.md
      - Exact odds: odds.md
      - Results: results.md
      - Speed: speed.md
      - Commands: commands.md
      - Files: files.md
      - battleship_env: api/env.md
      - battleship_agents: api/agents.md
      - battleship_train: api/train.md
      - Glossary: glossary.md
      - Development: development.md
