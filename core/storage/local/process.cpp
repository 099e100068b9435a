#include "core/storage/local/process.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/storage/file_system.h"
#include "core/storage/local/posix.h"
#include "core/storage/path.h"

#include <atomic>
#include <system_error>

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

namespace cairn {
namespace {

std::atomic<std::uint64_t> failedLoads = 0;

/// A loader that is started by name has no loader either, but unlike a static program it lies at a high address.
bool isStatic() {
    return ::getauxval(AT_BASE) == 0 && ::getauxval(AT_PHDR) < 0x1'0000'0000;
}

} // namespace

Environment ownEnvironment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (const std::string_view text = *entry; contains(text, "="))
            environment.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
    return environment;
}

std::string environmentValue(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string installedPath(const std::string& relative) {
    // This code is either in a program below bin/, or in the library below lib/.
    Dl_info symbol{};
    link_map* object = nullptr;
    if (!isStatic())
        ::dladdr1(reinterpret_cast<void*>(&installedPath), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    const char* file = object != nullptr && *object->l_name != 0 ? object->l_name : "/proc/self/exe";
    return joinPath(parentPath(parentPath(canonicalPath(file, localOnly))), relative);
}

std::string staticProgramPath() {
    return isStatic() ? "/proc/self/exe" : installedPath("lib/cairn/cairn-static");
}

std::optional<std::string> findProgram(const std::string& name) {
    const std::string searched = environmentValue("PATH");
    std::vector<std::string> folders{installedPath("lib/cairn")};
    for (const std::string_view folder : split(searched, ':'))
        folders.emplace_back(folder);
    folders.push_back(installedPath("bin"));
    for (const std::string& folder : folders) {
        // A relative entry could name the folder that is being browsed.
        if (std::string path = joinPath(folder, name); folder.starts_with('/') && ::access(path.c_str(), X_OK) == 0)
            return path;
    }
    return std::nullopt;
}

void* loadSymbol(const std::string& library, const char* name) {
    if (isStatic()) {
        ++failedLoads;
        throw Error(ErrorCode::Unsupported, "this is the static Cairn, and only a full installation has that library");
    }
    void* handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* symbol = handle != nullptr ? ::dlsym(handle, name) : nullptr;
    if (symbol == nullptr) {
        ++failedLoads;
        const char* reason = ::dlerror();
        throw Error(ErrorCode::Unsupported, reason != nullptr ? reason : library + " cannot be loaded");
    }
    return symbol;
}

std::uint64_t failedLoadCount() {
    return failedLoads;
}

void noteFailedLoad() {
    ++failedLoads;
}

void execute(const std::string& program, const std::vector<std::string>& arguments) {
    std::vector<std::string> words{program};
    words.insert(words.end(), arguments.begin(), arguments.end());
    ::execv(program.c_str(), pointersTo(words).data());
    throw Error(ErrorCode::Io, "cannot be started: " + std::generic_category().message(errno), program);
}

bool isTerminal(Stream stream) {
    return ::isatty(static_cast<int>(stream)) == 1;
}

} // namespace cairn
