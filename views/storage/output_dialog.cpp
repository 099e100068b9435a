#include "views/storage/output_dialog.h"

#include "views/widgets/widgets.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QStyle>

namespace cairn {
namespace {

QString verbOf(OutputKind kind) {
    return QStringList{QObject::tr("Export"), QObject::tr("Resave"), QObject::tr("Average")}.at(static_cast<int>(kind));
}

} // namespace

OutputDialog::OutputDialog(OutputKind kind, std::vector<Selected> selection, Changes& changes, QWidget* parent)
    : PlanDialog(verbOf(kind), verbOf(kind), changes, parent), kind_(kind), selection_(std::move(selection)),
      fields_(new QFormLayout) {
    const bool isFolder =
        kind != OutputKind::Average &&
        (selection_.size() > 1 || (kind == OutputKind::Resave && selection_.front().checkpoint->isFolder));
    form_["output"] = suggestOutput(kind, selection_);
    addText("output", isFolder ? tr("To folder") : tr("To file"), {}, isFolder ? Browse::Folder : Browse::ToSave);
    addTick("force", tr("Replace what exists"));
    addChoice("dtype", tr("Cast to"), {tr("as it is"), "fp16", "bf16", "fp32", "fp64"});
    kind == OutputKind::Resave ? addResaveFields() : addExportFields();

    auto* form = new QWidget;
    fields_->setContentsMargins(0, 0, 6, 0);
    form->setLayout(fields_);
    form->setFixedWidth(fontMetrics().averageCharWidth() * 62);
    addForm(form);
    replan();
}

void OutputDialog::addExportFields() {
    addChoice("format", tr("Format"),
              {tr("by the file's suffix"), "safetensors", "torch", "npz", "mindspore", "npy", "csv"});
    addText("section", tr("Section"), tr("the model; or ema, or one tensor's name"));
    addText("rename", tr("Rename"), tr("OLD=NEW OLD=NEW …"));
    addText("max-shard-size", tr("Shard size"), tr("one file; or a size such as 5GB"));
    if (kind_ == OutputKind::Average)
        return;
    addTick("preset", tr("GNMT's names for inference"));
    addTick("salvage", tr("Leave out what is damaged"));
    addText("graph", tr("Into graph"), tr("a MindIR, ONNX or TorchScript file"), Browse::ToOpen);
    addText("reference", tr("Reference"), tr("the checkpoint that the graph was made from"), Browse::ToOpen);
    addText("input", tr("Trial inputs"), tr("8x128:int32 …, for TorchScript"));
    addTick("allow-unused", tr("Allow weights that the graph lacks"));
}

void OutputDialog::addResaveFields() {
    addTick("in-place", tr("In place, with the original in the trash"));
    addTick("weights-only", tr("Drop optimizer state"));
    addTick("compact", tr("Shrink views of large storages"));
    addTick("safe", tr("Turn objects into plain data"));
    addTick("cpu", tr("Tag every tensor as on the CPU"));
    addTick("salvage", tr("Keep what is whole of a damaged file"));
    addText("sparsity", tr("Sparsity"), tr("none; or a fraction such as 0.5"));
    addTick("per-layer", tr("Rank within each layer"));
}

void OutputDialog::addText(const std::string& key, const QString& label, const QString& hint, Browse browse) {
    auto* edit = new QLineEdit(form_.contains(key) ? QFile::decodeName(form_[key].c_str()) : QString());
    edit->setPlaceholderText(hint);
    setName(*edit, label);
    fields_->addRow(label, edit);
    connect(edit, &QLineEdit::textChanged, this, [this, key](const QString& text) { set(key, text); });
    if (browse == Browse::Nothing)
        return;
    QAction* action = edit->addAction(style()->standardIcon(QStyle::SP_DirOpenIcon), QLineEdit::TrailingPosition);
    action->setToolTip(tr("Browse…"));
    connect(action, &QAction::triggered, this, [this, edit, label, browse] {
        auto* dialog = new QFileDialog(this, label, edit->text());
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setAcceptMode(browse == Browse::ToSave ? QFileDialog::AcceptSave : QFileDialog::AcceptOpen);
        dialog->setFileMode(browse == Browse::Folder ? QFileDialog::Directory : QFileDialog::AnyFile);
        dialog->setOption(QFileDialog::DontConfirmOverwrite);
        connect(dialog, &QFileDialog::fileSelected, edit, &QLineEdit::setText);
        dialog->open();
    });
}

void OutputDialog::addChoice(const std::string& key, const QString& label, const QStringList& choices) {
    auto* box = new QComboBox;
    box->addItems(choices);
    setName(*box, label);
    fields_->addRow(label, box);
    connect(box, &QComboBox::currentIndexChanged, this,
            [this, key, choices](int index) { set(key, index > 0 ? choices[index] : QString()); });
}

void OutputDialog::addTick(const std::string& key, const QString& label) {
    QCheckBox* box = optionBox(label);
    fields_->addRow(QString(), box);
    connect(box, &QCheckBox::toggled, this, [this, key](bool isTicked) { set(key, isTicked ? "yes" : ""); });
}

void OutputDialog::set(const std::string& key, const QString& text) {
    form_[key] = QFile::encodeName(text).toStdString();
    if (text.isEmpty())
        form_.erase(key);
    replan();
}

void OutputDialog::replan() {
    propose([kind = kind_, selection = selection_, form = form_](const Context& context) {
        return proposeOutput(kind, selection, form, context);
    });
}

} // namespace cairn
