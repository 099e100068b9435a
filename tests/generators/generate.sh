#!/usr/bin/env bash
# Regenerates resources/samples and tests/fixtures with the real frameworks. CI does not run this.
#
# Usage: tests/generators/generate.sh [GROUP...]
# Groups (default: all): samples, lightning, openslu, fastnlp, mindspore, huggingface, distributed, deepspeed, contents,
# formats, trainers, tensorflow, quantized
#
# Missing environments are created under ${XDG_CACHE_HOME:-~/.cache}/cairn, with micromamba, mamba or conda.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
readonly here=tests/generators
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/cairn
readonly all_groups=(samples lightning openslu fastnlp mindspore huggingface distributed deepspeed contents formats trainers
    tensorflow quantized)
export OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1

die() {
    echo "generate.sh: $*" >&2
    exit 2
}

# create_env NAME PREFIX
create_env() {
    local conda python=3.11
    conda=$(type -P micromamba || type -P mamba || type -P conda) || die "install micromamba, mamba or conda first"
    if [[ -e $here/env-$1.yml ]]; then
        "$conda" env create -y -p "$2" -f "$here/env-$1.yml"
        return
    fi
    [[ $1 == old ]] && python=3.8
    "$conda" create -y -p "$2" --override-channels -c conda-forge "python=$python" pip &&
        "$2/bin/python" -m pip install -r "$here/env-$1.txt"
}

# in_env NAME ARGUMENT...: runs that environment's Python.
in_env() {
    local prefix=$cache/py-$1
    if [[ ! -e $prefix ]] && ! create_env "$1" "$prefix"; then
        rm -rf "$prefix"
        die "could not create $prefix"
    fi
    "$prefix/bin/python" "${@:2}"
}

# install_packages ENV FOLDER PIP_ARGUMENT...: puts packages in that folder of the cache, unless it is there.
install_packages() {
    local folder=$cache/$2
    [[ ! -d $folder ]] || return 0
    rm -rf "$folder.partial"
    in_env "$1" -m pip install --no-deps --target "$folder.partial" "${@:3}"
    mv "$folder.partial" "$folder"
}

# with_packages ENV FOLDER SCRIPT PIP_ARGUMENT...: runs SCRIPT with packages that shadow the environment's own.
with_packages() {
    install_packages "$1" "$2" "${@:4}"
    PYTHONPATH=$cache/$2 in_env "$1" "$here/$3"
}

with_fastnlp() {
    with_packages old fastnlp "$1" fastnlp==0.5.5
}

with_deepspeed() {
    DS_BUILD_OPS=0 with_packages modern deepspeed "$1" --no-build-isolation -r "$here/env-deepspeed.txt"
}

generate() {
    local name version script
    case $1 in
    samples)
        for name in lightning search openslu dumps huggingface; do
            in_env modern "$here/samples_$name.py"
        done
        with_fastnlp samples_fastnlp.py
        in_env mindspore "$here/samples_mindspore.py"
        ;;
    lightning)
        for version in 0.9.0 1.0.8 1.1.8 1.4.9 1.5.10; do
            with_packages old "lightning-$version" runs_lightning_version.py "pytorch-lightning==$version"
        done
        # 1.9 needs a newer PyTorch than the old environment's, and an older NumPy than the modern one's.
        with_packages modern lightning-1.9.5 runs_lightning_version.py \
            pytorch-lightning==1.9.5 numpy==1.26.4 setuptools==69.5.1
        in_env modern "$here/runs_lightning_version.py"
        in_env modern "$here/runs_lightning_cases.py"
        ;;
    openslu | huggingface | distributed) in_env modern "$here/runs_$1.py" ;;
    fastnlp) with_fastnlp runs_fastnlp.py ;;
    mindspore) in_env mindspore "$here/runs_mindspore.py" ;;
    deepspeed) with_deepspeed runs_deepspeed.py ;;
    contents)
        in_env modern "$here/contents_torch.py"
        in_env mindspore "$here/contents_mindspore.py"
        with_deepspeed contents_deepspeed.py
        ;;
    trainers)
        in_env trainers -m pip install --quiet --no-deps -r "$here/trainers/without-dependencies.txt"
        for script in "$here"/trainers/{runs,contents}_*.py; do
            PYTHONPATH=$PWD/$here in_env trainers "$script"
        done
        ;;
    tensorflow)
        for script in "$here"/tensorflow/formats_*.py; do
            PYTHONPATH=$PWD/$here in_env tensorflow "$script" tests/fixtures/formats
        done
        for script in "$here"/tensorflow/runs_*.py; do
            PYTHONPATH=$PWD/$here in_env tensorflow "$script"
        done
        ;;
    quantized)
        [[ -d ${LLAMA_CPP:-} ]] || die "set LLAMA_CPP to the source tree of llama.cpp, as quantized_converted.py says"
        in_env trainers -m pip install --quiet --no-deps -r "$here/env-quantizers.txt"
        PYTHONPATH=$PWD/$here in_env trainers "$here/tensorflow/quantized_packed.py"
        PYTHONPATH=$PWD/$here in_env trainers "$here/tensorflow/quantized_converted.py" "$LLAMA_CPP"
        PYTHONPATH=$PWD/$here in_env tensorflow "$here/tensorflow/quantized_gguf.py"
        ;;
    archives) in_env modern "$here/archives.py" resources/samples tests/fixtures/archives ;;
    formats)
        in_env modern "$here/python_formats.py"
        for script in "$here"/formats_*.py; do
            case ${script##*/} in
            formats_old_torch.py) name=old ;;
            formats_mindspore.py) name=mindspore ;;
            formats_nemo.py) continue ;;
            *) name=modern ;;
            esac
            in_env "$name" "$script" tests/fixtures/formats
        done
        install_packages trainers nemo -r "$here/env-nemo.txt"
        PYTHONPATH=$cache/nemo in_env trainers "$here/formats_nemo.py" tests/fixtures/formats
        ;;
    esac
}

(($#)) || set -- "${all_groups[@]}"
for group; do
    [[ " ${all_groups[*]} " == *" $group "* ]] || die "unknown group '$group'; choose from: ${all_groups[*]}"
done
mkdir -p "$cache"
for group; do
    generate "$group"
done
