/// This process's environment, installed files and standard streams.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cairn {

using Environment = std::map<std::string, std::string>;

Environment ownEnvironment();
/// "" where it is unset.
std::string environmentValue(const char* name);

/// A path below the prefix that the running program lies in, such as "share/cairn/samples".
std::string installedPath(const std::string& relative);
/// The program that needs no libraries, which is this one if it is linked so. It may not exist.
std::string staticProgramPath();
/// The copy that the installer bundles, or else one on the PATH or beside this program.
std::optional<std::string> findProgram(const std::string& name);
/// Loads a shared library for good, and returns one of its symbols.
void* loadSymbol(const std::string& library, const char* name);
/// How often that has failed, so that a caller can tell whether a job went without a library.
std::uint64_t failedLoadCount();
/// For a library that another process was to load.
void noteFailedLoad();
/// Replaces this process, with no shell in between. Returns only by throwing.
[[noreturn]] void execute(const std::string& program, const std::vector<std::string>& arguments);

enum class Stream : std::uint8_t { Output = 1, Errors = 2 };
bool isTerminal(Stream stream);

} // namespace cairn
