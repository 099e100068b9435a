#include "core/hdf5/driver.h"

#include "core/hdf5/handle.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <utility>

namespace cairn::hdf5 {
namespace {

constexpr haddr_t largestAddress = haddr_t{1} << 62;
/// The library reads its structures in pieces of a few hundred bytes, which mostly lie close together.
constexpr std::uint64_t windowBytes = 8192;
constexpr std::size_t mostWindows = 256;

/// The library fills in the base, and hands it back to each function below.
struct OpenFile : H5FD_t {
    DrivenFile* driven = nullptr;
    std::map<std::uint64_t, std::string> windows;

    void read(std::uint64_t offset, std::span<char> out) {
        while (!out.empty() && out.size() < windowBytes) {
            const std::string& window = windowAt(offset - offset % windowBytes);
            const std::size_t count = window.copy(out.data(), out.size(), offset % windowBytes);
            offset += count;
            out = out.subspan(count);
        }
        if (!out.empty())
            driven->host.read(offset, out);
    }

    const std::string& windowAt(std::uint64_t start) {
        if (windows.size() == mostWindows)
            windows.clear();
        const auto [found, isNew] = windows.try_emplace(start);
        if (isNew) {
            found->second.resize(std::min(windowBytes, driven->bytes - start));
            driven->host.read(start, found->second);
        }
        return found->second;
    }
};

/// It serves one call, so that no name in a file can open another.
DrivenFile* fileToOpen = nullptr;

H5FD_t* openFile(const char* /*name*/, unsigned /*flags*/, hid_t /*access*/, haddr_t /*largest*/) {
    if (fileToOpen == nullptr)
        return nullptr;
    auto* file = new OpenFile();
    file->driven = std::exchange(fileToOpen, nullptr);
    return file;
}

herr_t closeFile(H5FD_t* file) {
    delete static_cast<OpenFile*>(file);
    return 0;
}

haddr_t statedEnd(const H5FD_t* file, H5FD_mem_t /*kind*/) {
    return static_cast<const OpenFile*>(file)->driven->statedBytes;
}

herr_t setStatedEnd(H5FD_t* file, H5FD_mem_t /*kind*/, haddr_t address) {
    static_cast<OpenFile*>(file)->driven->statedBytes = address;
    return 0;
}

/// Given the true end, the library would refuse a truncated file as a whole.
haddr_t claimedEnd(const H5FD_t* /*file*/, H5FD_mem_t /*kind*/) {
    return largestAddress;
}

herr_t readFile(H5FD_t* base, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t offset, size_t bytes, void* out) {
    auto* file = static_cast<OpenFile*>(base);
    if (offset > file->driven->bytes || bytes > file->driven->bytes - offset || bytes > largestMessage)
        return -1;
    file->read(offset, {static_cast<char*>(out), bytes});
    return 0;
}

herr_t refuseWrite(H5FD_t* /*file*/, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t /*offset*/, size_t /*bytes*/,
                   const void* /*data*/) {
    return -1;
}

/// The members of the class differ between the library's versions, so they are set by name.
hid_t registerDriver() {
    H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
    driver.version = H5FD_CLASS_VERSION;
    driver.value = H5_VFD_RESERVED + 1;
#endif
    driver.name = "cairn";
    driver.maxaddr = largestAddress;
    driver.fc_degree = H5F_CLOSE_STRONG;
    driver.open = openFile;
    driver.close = closeFile;
    driver.get_eoa = statedEnd;
    driver.set_eoa = setStatedEnd;
    driver.get_eof = claimedEnd;
    driver.read = readFile;
    driver.write = refuseWrite;
    return H5FDregister(&driver);
}

} // namespace

hid_t openDriven(DrivenFile& file) {
    static const hid_t driver = registerDriver();
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_driver(*access, driver, nullptr));
    fileToOpen = &file;
    const hid_t opened = H5Fopen("cairn", H5F_ACC_RDONLY, *access);
    fileToOpen = nullptr;
    return opened;
}

} // namespace cairn::hdf5
