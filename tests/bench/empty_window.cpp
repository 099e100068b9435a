#include <QApplication>
#include <QMainWindow>

#include <cstdio>

namespace {

class Window : public QMainWindow {
protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        std::puts("painted");
        std::fflush(stdout);
        std::_Exit(0);
    }
};

} // namespace

/// What any Qt program pays to get a window on the screen.
int main(int count, char** arguments) {
    const QApplication application(count, arguments);
    Window window;
    window.resize(1280, 720);
    window.show();
    return QApplication::exec();
}
