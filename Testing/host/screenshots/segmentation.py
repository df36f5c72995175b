from Testing.host.application import click, select_module
from Testing.host.scene import erase_top_slice
from Testing.host.screenshots import analysed_panel, panel_of, save_panel, save_views


def take(folder):
    analysed_panel()
    panel = panel_of("ProstateCADSegmentation")
    click(panel.sectors)
    save_views({"Red": "Sectors", "3D": "Zones and lesions"}, folder / "segmentation-views.png")
    click(panel.edit_button)
    erase_top_slice(panel.fields["zones"], "zone2")
    select_module("ProstateCADSegmentation")
    save_panel(panel, folder / "segmentation.png")
