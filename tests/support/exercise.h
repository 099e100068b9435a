/// Drives each parser, and everything that consumes its result, over arbitrary bytes. Shared by the fuzzers and
/// the corruption test.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace cairn::test {

struct Parser {
    std::string_view name;
    /// `path` is where the bytes pretend to be, which decides the side files that they can refer to. Returns false
    /// where they were refused. Anything thrown is a bug.
    bool (*exercise)(const std::string& path, std::string_view bytes);
    /// Whether the parser is the one for such a file.
    std::function<bool(std::string_view fileName, std::string_view bytes)> takes;
};

/// One for each format of the registry that has a reader, and then those of logs and settings.
std::span<const Parser> parsers();

} // namespace cairn::test
