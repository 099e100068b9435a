/// Turns the names that front ends have for files and tensors back into documents.
#pragma once

#include "core/engine/tensor_info.h"
#include "core/runs/contents/contents.h"

#include <deque>
#include <mutex>

namespace cairn {

/// `checkpoint` is the one that the document belongs to, or null for a dump.
FileRef refOf(const Document& document, const Checkpoint* checkpoint);

/// Keeps the documents of the last few checkpoints, and reads any other again. Safe from several threads.
class OpenDocuments {
public:
    void remember(const Checkpoint& checkpoint, const Contents& contents);

    /// These throw `Changed` where the file has to be read again, and is no longer the one that was named.
    DocumentPtr open(const FileRef& file, const Context& context);
    TensorHandle open(const TensorRef& tensor, const Context& context);
    TensorHandle open(const TensorSource& source, const Context& context);
    TensorHandle open(const TensorSource& source, const Plane& plane, const Context& context);

private:
    using Group = std::vector<std::pair<FileRef, DocumentPtr>>;

    static Group groupOf(const Checkpoint& checkpoint, const Contents& contents);
    static Group read(const FileRef& file, const Context& context);
    DocumentPtr recall(const FileRef& file);
    void keep(Group group);

    std::mutex mutex_;
    std::deque<Group> groups_; ///< The one that was used last comes first.
};

} // namespace cairn
