#include "core/containers/archive.h"

#include "core/base/error.h"
#include "core/containers/zip.h"
#include "core/storage/local/posix.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <clocale>

namespace cairn {
namespace {

constexpr std::size_t pieceBytes = 1 << 20;

/// libarchive drops names that the thread's locale cannot spell.
class Utf8Locale {
public:
    Utf8Locale() {
        static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        outer_ = ::uselocale(utf8);
    }
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;
    ~Utf8Locale() { ::uselocale(outer_); }

private:
    locale_t outer_;
};

/// With bzip2, xz or zstd. The last can start with a skippable frame, as pzstd's files do.
bool startsLikeCompressed(std::string_view head) {
    const bool isSkippableFrame = head.size() == 4 && (head[0] & 0xF0) == 0x50 && head.substr(1) == "\x2A\x4D\x18";
    return isSkippableFrame || head.starts_with("BZh") || head == "\xFD\x37zX" || head == "\x28\xB5\x2F\xFD";
}

/// The archive's bytes in pieces. Gzip is undone here, since libarchive does not check its CRC.
class Input {
public:
    Input(SourcePtr source, Context context) : source_(std::move(source)), context_(std::move(context)) {
        const std::string head = source_->readString(0, std::min<std::uint64_t>(source_->size(), 4));
        isZip = startsLikeZip(head);
        isCompressed = startsLikeCompressed(head);
        isGzip_ = head.starts_with("\x1F\x8B");
        if (isGzip_ && inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK)
            throw std::bad_alloc();
    }
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;
    ~Input() {
        if (isGzip_)
            inflateEnd(&stream_);
    }

    /// Empty at the end.
    std::string_view next() { return isGzip_ ? nextInflated() : nextStored(); }

    std::int64_t seek(std::int64_t offset, int origin) {
        std::uint64_t base = source_->size();
        if (origin == SEEK_SET)
            base = 0;
        else if (origin == SEEK_CUR)
            base = position_;
        position_ = std::min(source_->size(), base + offset);
        return static_cast<std::int64_t>(position_);
    }

    /// A decompressor stops at bytes that start no stream, and those can be a stream whose start is damaged.
    void requireOnlyPaddingFrom(std::uint64_t offset) {
        position_ = std::min(offset, source_->size());
        for (std::string_view piece = nextStored(); !piece.empty(); piece = nextStored()) {
            if (piece.find_first_not_of('\0') != std::string_view::npos)
                throwCorrupt("the archive is damaged: other bytes follow its compressed data");
        }
    }

    void report() const { context_.report(position_, source_->size()); }

    bool isZip = false;
    bool isCompressed = false; ///< In a way that libarchive undoes.

private:
    std::string_view nextStored() {
        context_.throwIfStopped();
        // A zip is jumped about in, and then its next header is all that is wanted.
        const std::uint64_t wanted = isZip && position_ != lastEnd_ ? pieceBytes / 64 : pieceBytes;
        stored_.resize(std::min(wanted, source_->size() - position_));
        source_->read(position_, stored_);
        position_ += stored_.size();
        lastEnd_ = position_;
        return stored_;
    }

    std::string_view nextInflated() {
        context_.throwIfStopped();
        inflated_.resize(pieceBytes);
        stream_.next_out = reinterpret_cast<Bytef*>(inflated_.data());
        stream_.avail_out = pieceBytes;
        while (stream_.avail_out == pieceBytes) {
            if (stream_.avail_in == 0) {
                stream_.avail_in = static_cast<uInt>(nextStored().size());
                stream_.next_in = reinterpret_cast<Bytef*>(stored_.data());
            }
            // Another member can follow one, and so can padding.
            if (isBetweenMembers_ && (stream_.avail_in == 0 || *stream_.next_in != 0x1F)) {
                const std::uint64_t memberEnd = position_ - stream_.avail_in;
                stream_.avail_in = 0;
                requireOnlyPaddingFrom(memberEnd);
                return {};
            }
            const int code = ::inflate(&stream_, Z_NO_FLUSH);
            if (code == Z_BUF_ERROR)
                throwTruncated();
            if (code != Z_OK && code != Z_STREAM_END)
                throwCorrupt("the archive is damaged: its compressed data fails its check");
            isBetweenMembers_ = code == Z_STREAM_END;
            if (isBetweenMembers_)
                inflateReset(&stream_);
        }
        return {inflated_.data(), pieceBytes - stream_.avail_out};
    }

    SourcePtr source_;
    Context context_;
    std::uint64_t position_ = 0;
    std::uint64_t lastEnd_ = 0;
    std::string stored_;
    std::string inflated_;
    z_stream stream_{};
    bool isGzip_ = false;
    bool isBetweenMembers_ = false;
};

ArchiveEntry describe(archive_entry* raw) {
    const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
    ArchiveEntry entry{ArchiveEntry::Kind::Other, text(archive_entry_pathname(raw)), text(archive_entry_hardlink(raw)),
                       static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(raw), 0)),
                       toNanoseconds(archive_entry_mtime(raw), archive_entry_mtime_nsec(raw))};
    entry.permissions = archive_entry_perm(raw);
    if (!entry.target.empty()) {
        entry.kind = ArchiveEntry::Kind::HardLink;
    } else if (archive_entry_filetype(raw) == AE_IFLNK) {
        entry.kind = ArchiveEntry::Kind::Link;
        entry.target = text(archive_entry_symlink(raw));
    } else if (archive_entry_filetype(raw) == AE_IFREG) {
        entry.kind = ArchiveEntry::Kind::File;
    } else if (archive_entry_filetype(raw) == AE_IFDIR) {
        entry.kind = ArchiveEntry::Kind::Folder;
    }
    if (archive_entry_is_encrypted(raw) != 0)
        throw Error(ErrorCode::Unsupported, "the archive is encrypted");
    return entry;
}

} // namespace

void ArchiveEntry::applyPermissions(const std::string& file) const {
    struct stat status {};
    if (permissions == 0 || ::stat(file.c_str(), &status) != 0)
        return;
    const unsigned executableWhereReadable = (status.st_mode & 0444) >> 2;
    const unsigned allowed = (status.st_mode | executableWhereReadable) & 0777;
    ::chmod(file.c_str(), allowed & (permissions | S_IRUSR | S_IWUSR));
}

class ArchiveReader::State {
public:
    State(SourcePtr source, const Context& context) : input(std::move(source), context) {
        if (input.isZip) {
            archive_read_support_format_zip_seekable(handle.get());
            archive_read_set_seek_callback(handle.get(), [](archive*, void* self, la_int64_t offset, int origin) {
                return static_cast<State*>(self)->input.seek(offset, origin);
            });
        } else {
            archive_read_support_format_tar(handle.get());
            // Reading on past tar's end mark reaches the compressor's checksum, and any tar that was appended.
            archive_read_set_format_option(handle.get(), "tar", "read_concatenated_archives", "1");
            archive_read_support_filter_bzip2(handle.get());
            archive_read_support_filter_xz(handle.get());
            archive_read_support_filter_zstd(handle.get());
        }
        if (archive_read_open(handle.get(), this, nullptr, &State::read, nullptr) != ARCHIVE_OK)
            fail();
    }

    [[noreturn]] void fail() const {
        if (failure)
            std::rethrow_exception(failure);
        if (archive_format(handle.get()) == 0 && input.isZip)
            throw Error(ErrorCode::Truncated, "the archive is truncated or damaged: its directory is missing");
        if (archive_format(handle.get()) == 0 && !input.isCompressed)
            throw Error(ErrorCode::UnknownFormat, "not a zip or tar archive");
        const char* reason = archive_error_string(handle.get());
        throwCorrupt(std::string("the archive is damaged: ") + (reason != nullptr ? reason : "it cannot be read"));
    }

    /// libarchive takes a tar that was cut between two entries for whole.
    void requireWholeTar() {
        constexpr la_int64_t blockBytes = 512;
        const la_int64_t afterLastEntry =
            archive_filter_bytes(handle.get(), 0) - archive_read_header_position(handle.get());
        if (afterLastEntry < blockBytes)
            throwTruncated();
        if (input.isCompressed)
            input.requireOnlyPaddingFrom(static_cast<std::uint64_t>(archive_filter_bytes(handle.get(), -1)));
    }

    Input input;
    std::exception_ptr failure; ///< Exceptions cannot pass through C.
    std::unique_ptr<archive, int (*)(archive*)> handle{archive_read_new(), archive_read_free};

private:
    static la_ssize_t read(archive* /*handle*/, void* self, const void** bytes) {
        State& state = *static_cast<State*>(self);
        try {
            const std::string_view piece = state.input.next();
            *bytes = piece.data();
            return std::ssize(piece);
        } catch (const std::exception&) {
            state.failure = std::current_exception();
            return ARCHIVE_FATAL;
        }
    }
};

ArchiveReader::ArchiveReader(SourcePtr source, const Context& context)
    : state_(std::make_unique<State>(std::move(source), context)) {}

ArchiveReader::~ArchiveReader() = default;

std::optional<ArchiveEntry> ArchiveReader::next() {
    const Utf8Locale locale;
    archive_entry* raw = nullptr;
    const int code = archive_read_next_header(state_->handle.get(), &raw);
    if (code == ARCHIVE_OK || code == ARCHIVE_WARN)
        return describe(raw);
    if (code != ARCHIVE_EOF || state_->failure)
        state_->fail();
    if (!state_->input.isZip)
        state_->requireWholeTar();
    return std::nullopt;
}

void ArchiveReader::readData(const std::function<void(std::uint64_t, std::string_view)>& onBytes) {
    for (;; state_->input.report()) {
        const void* bytes = nullptr;
        std::size_t count = 0;
        la_int64_t offset = 0;
        const int code = archive_read_data_block(state_->handle.get(), &bytes, &count, &offset);
        if (code == ARCHIVE_EOF)
            return;
        if (code != ARCHIVE_OK)
            state_->fail();
        onBytes(static_cast<std::uint64_t>(offset), {static_cast<const char*>(bytes), count});
    }
}

} // namespace cairn
