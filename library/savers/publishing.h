/// How the savers put files in place: whole, durable, and never half-written under their own name.
#pragma once

#include "cairn/options.h"
#include "core/document/document.h"

namespace cairn {

bool isRankZero(train::Rank rank);

/// For all work on a path, which may be a remote one.
Context contextFor(const std::string& path);

enum class Existing : std::uint8_t { Replace, Refuse };

/// `write` makes and syncs a file or folder under a hidden name in `workFolder`, and it then gets the name `path`.
/// What killed savers have left in `workFolder` is cleared away.
void publish(const std::string& path, const std::string& workFolder,
             const std::function<void(const std::string&)>& write, const Context& context,
             Existing existing = Existing::Replace);
void publishText(const std::string& path, std::string_view bytes, const Context& context);

/// Adds a program's weights and state to a dict.
using Filler = std::function<void(Arena& arena, Value dict)>;
/// In `torch.save`'s format, synced and read back.
void writeDict(const std::string& path, const Filler& fill, const Context& context);

/// Of what the savers keep under the key "cairn" in their checkpoints.
constexpr std::int64_t saverStateVersion = 1;
/// Adds that entry, and returns it to be filled.
Value addSaverState(Arena& arena, Value root, std::string_view saver);

struct SavedFile {
    DocumentPtr document;
    Value state;
};

/// Nothing for a file that is missing, damaged or another writer's; `damaged` collects the paths of the damaged.
/// Throws for one from a later Cairn, and for one that cannot be read.
std::optional<SavedFile> readSaverState(const std::string& path, std::string_view saver, const Context& context,
                                        std::vector<std::string>* damaged = nullptr);

/// Reads a file in full. Says why training cannot go on from it, or gives "". Infinities are no reason.
std::string damageOf(const std::string& path, const Context& context);
/// Renames a file that is in the way to the first free name such as "last-v0.ckpt", with a warning.
void setAside(const std::string& path, const Context& context);

/// "2026/01/02 03:04:05" for the format "%Y/%m/%d %H:%M:%S".
std::string localTime(std::int64_t nanoseconds, const char* format);
void warn(const std::string& message);

} // namespace cairn
