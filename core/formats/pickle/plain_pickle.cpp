#include "core/formats/format.h"

#include "core/base/text.h"
#include "core/formats/pickle/pickle.h"
#include "core/formats/pickle/pickle_python.h"
#include "core/formats/torch/torch_writer.h"

namespace cairn {
namespace {

/// Protocols 0 and 1 have no signature, so they are told by how writers open a dict, list, tuple or object.
bool startsLikeOldPickle(std::string_view head) {
    for (const std::string_view start : {"(dp", "(lp", "}q", "]q", "(c", "(S'", "(V", "(I", "(X", "(U"}) {
        if (head.starts_with(start))
            return true;
    }
    const auto lines = split(head.substr(0, 300), '\n');
    const auto isName = [](std::string_view line) {
        return !line.empty() &&
               std::ranges::all_of(line, [](char c) { return isLetter(c) || isDigit(c) || c == '_' || c == '.'; });
    };
    return head.starts_with('c') && lines.size() > 2 && isName(lines[0]) && isName(lines[1]) &&
           (lines[2].starts_with("p0") || lines[2].starts_with("p1") || lines[2].starts_with('q'));
}

bool recognises(const Sample& sample) {
    const std::string_view head = sample.head;
    return (head.size() >= 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) || startsLikeOldPickle(head);
}

std::string python(const PythonLoad& load) {
    return pythonForPickle(load.tensor, "pickle", "pickle.load(open(" + load.path + ", \"rb\"))", false);
}

} // namespace

Value readPlainPickle(const FormatInput& input) {
    const SourcePtr source = input.open();
    Cursor cursor(*source, 0, 16384);
    return readPickle(cursor, input);
}

extern constexpr Format pickleFormat{
    .name = "pickle",
    .suffixes = {".pdparams"},
    .likelySuffixes = {".pkl", ".pickle"},
    .recognises = recognises,
    .hasWeakSignature = true,
    .read = readPlainPickle,
    .structure = Structure::Objects,
    .isGeneralPurpose = true,
    .python = python,
    .rewriting = {rewriteAsTorch, "It was a plain pickle, and the result opens with torch.load instead."},
};

} // namespace cairn
