#include "model/shell/jump_targets.h"

#include "core/base/text.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

constexpr std::size_t mostOfKind = 30;

class Finder {
public:
    explicit Finder(const QStringList& words) {
        for (const QString& word : words)
            words_.push_back(lowercase(word.toStdString()));
    }

    /// `go` is given the key. A target's `owner` counts for the match, and is shown before its name.
    template <class Go>
    void offer(const QString& kind, std::string_view owner, std::string_view name, const std::string& key,
               const Go& go) {
        std::size_t& count = counts_[kind];
        if (count == mostOfKind)
            return;
        const std::string text = owner.empty() ? std::string(name) : std::string(owner) + " › " + std::string(name);
        const std::string lower = lowercase(text);
        if (!std::ranges::all_of(words_, [&](const std::string& word) { return contains(lower, word); }))
            return;
        ++count;
        found.push_back({toQt(text), kind, [go, key] { go(key); }});
    }

    std::vector<JumpTarget> found;

private:
    std::vector<std::string> words_;
    std::map<QString, std::size_t> counts_;
};

} // namespace

bool holdsWords(const QString& text, const QStringList& words) {
    return std::ranges::all_of(words, [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
}

std::vector<JumpTarget> findJumpTargets(Workspace& workspace, const QStringList& words) {
    Navigation& navigation = workspace.navigation;
    const std::vector<RunEntry>& entries = workspace.board.standings().entries;
    const auto reveal = [&navigation](const std::string& path) { navigation.reveal(path); };
    const QString run = QObject::tr("run");
    const QString checkpoint = QObject::tr("checkpoint");
    const QString tensor = QObject::tr("tensor");
    Finder finder(words);
    for (const RunEntry& entry : entries)
        finder.offer(run, {}, entry.row.name, entry.path(), reveal);
    if (words.isEmpty())
        return finder.found;
    for (const RunEntry& entry : entries) {
        for (const Checkpoint& row : entry.run().checkpoints)
            finder.offer(checkpoint, entry.label, row.name, row.path, reveal);
    }
    if (const Checkpoint* inspected = workspace.inspection.checkpoint()) {
        const auto show = [&navigation, path = inspected->path](const std::string& name) {
            navigation.showTensor(path, name);
        };
        for (const OpenedFile& file : workspace.inspection.details()->files) {
            for (const OpenedTensor& opened : file.tensors)
                finder.offer(tensor, {}, opened.info.name, opened.info.name, show);
        }
    }
    if (const RunEntry* entry = workspace.selection.focusRun()) {
        for (const Dump& dump : entry->run().dumps)
            finder.offer(tensor, dump.kind, dump.name, dump.path, reveal);
    }
    return finder.found;
}

} // namespace cairn
