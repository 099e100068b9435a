// One program for every parser. It is installed under each parser's name, and fuzzes the one that it is called as.

#include "core/storage/path.h"
#include "tests/support/exercise.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace {

const cairn::test::Parser* chosen = nullptr;

} // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls these by name.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** arguments) {
    const auto parsers = cairn::test::parsers();
    const auto found = std::ranges::find(parsers, cairn::fileName(**arguments), &cairn::test::Parser::name);
    if (found == parsers.end())
        std::abort();
    chosen = &*found;
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    // Beside real chunk files, so that distributed metadata has something to refer to.
    static const std::string path = CAIRN_SOURCE_DIR "/tests/fixtures/runs/distributed/step-5/input";
    chosen->exercise(path, {reinterpret_cast<const char*>(data), size});
    return 0;
}
// NOLINTEND(readability-identifier-naming)
