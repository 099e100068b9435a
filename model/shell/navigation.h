/// Where the window is: its page, what that page shows, the filter, and the way back.
#pragma once

#include "model/tensors/tensor_browser.h"

namespace cairn {

enum class Page : std::uint8_t { Runs, Tensors, Compare, Disk, Health };
constexpr int pageCount = 5;
enum class TensorMode : std::uint8_t { Viewer, Timeline, Quantization };

/// One step of the way from the open folders to what is on show.
struct Crumb {
    enum class Level : std::uint8_t { Folder, Run, Checkpoint, TensorName };

    Level level;
    QString text;
};

class Navigation : public QObject {
    Q_OBJECT

public:
    Navigation(const Session& session, Board& board, Selection& selection, TensorBrowser& tensors);

    Page page() const { return page_; }
    TensorMode mode() const { return mode_; }
    bool isInspecting() const { return isInspecting_; }
    bool showsTrash() const { return showsTrash_; }
    bool canGoBack() const { return !history_.empty(); }
    std::vector<Crumb> crumbs() const;

    void go(Page page);
    void goUpTo(Crumb::Level level);
    void back();
    void setMode(TensorMode mode);
    void setInspecting(bool isInspecting);
    void showStorage(bool showsTrash);
    /// Selects a run, a checkpoint or a dump on its page, and lifts a filter that would hide it.
    void reveal(const std::string& path);
    /// An empty name keeps the tensor that is chosen.
    void showTensor(const std::string& path, const std::string& name, TensorMode mode = TensorMode::Viewer);

    /// The one filter field holds tensors' names on the pages that list tensors, and narrows the runs elsewhere.
    bool filtersTensors() const { return page_ == Page::Tensors || page_ == Page::Compare; }
    QString filter() const;
    const QString& tensorFilter() const { return tensorFilter_; }
    void setFilter(const QString& text);

Q_SIGNALS:
    void changed();
    void tensorFilterChanged(const QString& text);

private:
    struct Place {
        Page page;
        TensorMode mode;
        std::vector<Pick> picks;
    };

    void startOver();
    void chooseFirstPage();
    void remember();
    void select(const std::string& path);
    void setTensorFilter(const QString& text);

    const Session& session_;
    Board& board_;
    Selection& selection_;
    TensorBrowser& tensors_;
    Page page_ = Page::Runs;
    TensorMode mode_ = TensorMode::Viewer;
    bool isInspecting_ = false;
    bool showsTrash_ = false;
    bool followsContents_ = true; ///< Until the user does anything, or the first scan is overtaken.
    QString tensorFilter_;
    std::vector<Place> history_;
};

} // namespace cairn
