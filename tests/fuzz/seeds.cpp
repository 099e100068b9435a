// Usage: seeds OUT FOLDER...  Copies each small file below the folders to OUT/<the parser that takes it>/.

#include "core/storage/file_system.h"
#include "tests/support/exercise.h"

#include <algorithm>
#include <filesystem>

int main(int count, char** arguments) try {
    namespace fs = std::filesystem;
    constexpr std::uintmax_t largest = 24'000;
    const auto parsers = cairn::test::parsers();
    const fs::path out = count > 1 ? arguments[1] : ".";
    for (const auto& parser : parsers)
        fs::create_directories(out / parser.name);
    int number = 0;
    for (int i = 2; i < count; ++i) {
        for (const auto& entry : fs::recursive_directory_iterator(arguments[i])) {
            if (!entry.is_regular_file() || entry.file_size() > largest)
                continue;
            const std::string bytes = cairn::openFile(entry.path(), {}).source->readString(0, entry.file_size());
            const auto parser = std::ranges::find_if(
                parsers, [&](const auto& p) { return p.takes(entry.path().filename().string(), bytes); });
            if (parser != parsers.end())
                fs::copy_file(entry, out / parser->name / std::to_string(++number),
                              fs::copy_options::overwrite_existing);
        }
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
