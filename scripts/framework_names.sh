#!/usr/bin/env bash
# Fails where code in core, model or views names a framework outside core/frameworks. Comments may name one.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# These frameworks are called by ordinary words, so only a comparison with the word, or a look-up by it, names one.
ordinary='plain|dumps|distributed'
# These have no entry of their own in the registry.
unregistered='transformers|diffusers|timm|ultralytics'
# The files and keys that have most often found their way into shared code.
telltales='trainer_state|training_args|best_k_models|adapter_config|adapter_model|random_states|train_state\.pkl'
telltales+='|_model_states|_optim_states|hparams\.yaml|hparams_type|current_model_state|ds_version|"callbacks'

# FRAMEWORK(huggingFaceFramework) gives "hugging[ _-]?face".
registered=$(sed -nE 's/^ *FRAMEWORK\((\w+)Framework\),.*/\1/p' core/frameworks/registry.cpp |
    sed -E 's/[A-Z]/[ _-]?\L&/g' | grep -vxE "$ordinary" | paste -sd '|')

# A file format may be called after its maker, within its own folder and in the list of formats.
is_exempt() {
    local file=$1 name=$2 folder
    case $file in
        core/formats/registry.cpp) return 0 ;;
        core/formats/*/*)
            folder=${file#core/formats/}
            [[ ${folder%%/*} == "${name//[\" ]/}" ]]
            ;;
        # The services whose tokens are masked must not depend on which trainers Cairn can read.
        core/base/secret_names.cpp | core/base/secret_text.cpp) [[ $name =~ ^(huggingface|wandb|mlflow)$ ]] ;;
        *) return 1 ;;
    esac
}

# Prints FILE:LINE:NAME for each. Identifiers are split at their humps, so that a name counts only as a whole word.
# shellcheck disable=SC2016 # The dollars are Perl's.
find_names() {
    NAMES="$registered|$unregistered" OTHERS="$telltales|(?:[!=]= |named\\()\\K\"(?:$ordinary)\"" xargs -0 perl -0777 -ne '
        s{("(?:\\.|[^"\\\n])*"|\x27(?:\\.|[^\x27\\\n])\x27)|(//[^\n]*|/\*.*?\*/)}{$1 // "\n" x ($2 =~ tr/\n//)}gse;
        s/([a-z0-9])([A-Z])/$1_$2/g;
        (my $names = $ENV{NAMES}) =~ s/(?<=[a-z])(?=[a-z])/_?/g;
        while (/(?<![a-z])(?:$names)(?![a-z])|$ENV{OTHERS}/gi) {
            my ($name, $line) = (lc $&, 1 + (substr($_, 0, $-[0]) =~ tr/\n//));
            $name =~ tr/_//d unless $name =~ /$ENV{OTHERS}/;
            print "$ARGV:$line:$name\n";
        }'
}

found=$(find core model views -path core/frameworks -prune -o \( -name '*.cpp' -o -name '*.h' \) -print0 | find_names)
status=0
while IFS=: read -r file line name; do
    if [[ -n $file ]] && ! is_exempt "$file" "$name"; then
        echo "$file:$line: $name belongs in core/frameworks, behind a hook of Framework" >&2
        status=1
    fi
done <<<"$found"
exit $status
