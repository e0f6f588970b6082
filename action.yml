name: wheelkit
description: Build, repair and check native wheels, with GPU libraries loading on first call
branding:
  icon: package
  color: green

inputs:
  command:
    description: "`repair` repairs and checks wheels, `build` builds one first, `check` only checks."
    default: repair
  wheels:
    description: Files, folders or globs, one per line, for `repair` and `check`. Empty means `dist/*.whl`.
    default: ""
  source:
    description: The source tree or sdist, for `build`. Empty means the workspace.
    default: ""
  output-dir:
    description: Where `repair` and `build` write. Empty means `wheelhouse`.
    default: ""
  config:
    description: A TOML file with `[tool.wheelkit]`, to read instead of `pyproject.toml`.
    default: ""
  lazy:
    description: More libraries to load on first call, one per line, for `repair` and `build`.
    default: ""
  needed:
    description: Libraries to load on first call, but without which the import still fails, one per line.
    default: ""
  optional:
    description: Libraries to bind at import if they are there, variables included, one per line.
    default: ""
  defer-preloads:
    description: "`true` keeps the package's own Python code from loading lazy libraries."
    default: ""
  add-gpu-requirements:
    description: "`true` requires the distributions that supply the wheel's GPU libraries."
    default: ""
  build-python:
    description: "The interpreters to build for, one per line: paths, or versions such as 3.12."
    default: ""
  compress-kernels:
    description: "`true` recompresses CUDA code, which then needs driver 550."
    default: ""
  drop-arch:
    description: GPU code to remove, such as `sm_60`, one per line.
    default: ""
  keep-arch:
    description: The only GPU machine code to keep, one per line.
    default: ""
  max-size:
    description: The step fails if a wheel is larger, as in `100MB`.
    default: ""
  split:
    description: Moves libraries to companion wheels, until each is within this size.
    default: ""
  release:
    description: "`true` has `check` judge the files together, sdists too. Empty `wheels` then means `dist`."
    default: ""
  require-arch:
    description: GPUs that every kernel must run on, such as `sm_80`, one per line.
    default: ""
  only-bundled:
    description: The only libraries that may be bundled, one per line.
    default: ""
  run:
    description: "`true` also installs each wheel and imports it with the GPU libraries hidden, before and after a repair."
    default: ""
  against:
    description: The previous release to compare with, as a wheel or a folder of them.
    default: ""
  strict:
    description: "`true` counts the check's warnings as errors."
    default: ""
  args:
    description: More options of the command or of `check`. Quotes group words; nothing is expanded.
    default: ""

outputs:
  wheels:
    description: The absolute paths of the wheels that passed, one per line.
    value: ${{ steps.wheelkit.outputs.wheels }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.wheelkit.outputs.report }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.wheelkit.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Look for Python 3.10 or later
      id: job
      shell: bash
      run: |
        for name in python python3; do
          if "$name" -I "$GITHUB_ACTION_PATH/wheelkit/action/find_python.py" 2>/dev/null; then
            break
          fi
        done

    - name: Fetch Python, leaving PATH as it is
      id: fetched
      if: steps.job.outputs.python == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11 - 3.14"
        update-environment: false

    - name: Install wheelkit
      id: install
      shell: bash
      env:
        WHEELKIT_FETCHED: ${{ steps.fetched.outputs.python-path }}
        WHEELKIT_PYTHON: ${{ steps.job.outputs.python || steps.fetched.outputs.python-path }}
      run: |
        . "$GITHUB_ACTION_PATH/wheelkit/action/fetched_python.sh"
        "$WHEELKIT_PYTHON" -I "$GITHUB_ACTION_PATH/wheelkit/action/install.py"

    - name: Run wheelkit
      id: wheelkit
      shell: bash
      env:
        WHEELKIT_FETCHED: ${{ steps.fetched.outputs.python-path }}
        WHEELKIT_PYTHON: ${{ steps.install.outputs.python }}
        WHEELKIT_INPUT_COMMAND: ${{ inputs.command }}
        WHEELKIT_INPUT_WHEELS: ${{ inputs.wheels }}
        WHEELKIT_INPUT_SOURCE: ${{ inputs.source }}
        WHEELKIT_INPUT_OUTPUT_DIR: ${{ inputs.output-dir }}
        WHEELKIT_INPUT_CONFIG: ${{ inputs.config }}
        WHEELKIT_INPUT_LAZY: ${{ inputs.lazy }}
        WHEELKIT_INPUT_NEEDED: ${{ inputs.needed }}
        WHEELKIT_INPUT_OPTIONAL: ${{ inputs.optional }}
        WHEELKIT_INPUT_DEFER_PRELOADS: ${{ inputs.defer-preloads }}
        WHEELKIT_INPUT_ADD_GPU_REQUIREMENTS: ${{ inputs.add-gpu-requirements }}
        WHEELKIT_INPUT_BUILD_PYTHON: ${{ inputs.build-python }}
        WHEELKIT_INPUT_COMPRESS_KERNELS: ${{ inputs.compress-kernels }}
        WHEELKIT_INPUT_DROP_ARCH: ${{ inputs.drop-arch }}
        WHEELKIT_INPUT_KEEP_ARCH: ${{ inputs.keep-arch }}
        WHEELKIT_INPUT_MAX_SIZE: ${{ inputs.max-size }}
        WHEELKIT_INPUT_SPLIT: ${{ inputs.split }}
        WHEELKIT_INPUT_RELEASE: ${{ inputs.release }}
        WHEELKIT_INPUT_REQUIRE_ARCH: ${{ inputs.require-arch }}
        WHEELKIT_INPUT_ONLY_BUNDLED: ${{ inputs.only-bundled }}
        WHEELKIT_INPUT_RUN: ${{ inputs.run }}
        WHEELKIT_INPUT_AGAINST: ${{ inputs.against }}
        WHEELKIT_INPUT_STRICT: ${{ inputs.strict }}
        WHEELKIT_INPUT_ARGS: ${{ inputs.args }}
        # Git's bash on Windows rewrites values that look like POSIX paths.
        MSYS2_ENV_CONV_EXCL: WHEELKIT_INPUT_
      run: |
        . "$GITHUB_ACTION_PATH/wheelkit/action/fetched_python.sh"
        # The runner cancels a step by signalling its first process alone.
        exec "$WHEELKIT_PYTHON" -I -X utf8 -m wheelkit.action
