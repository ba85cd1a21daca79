"""The web page, in a real browser."""
import contextlib
from pathlib import Path

import pytest

import numbered
from programs import mvec, wait_for
from servers import HttpCamera, RtspCamera
from web import Browser, Web

pytestmark = [pytest.mark.browser, pytest.mark.slow]
CAMERA = "--realtime", "--loop"
ENTER, TAB, RIGHT, DOWN, DELETE = "\ue007", "\ue004", "\ue014", "\ue015", "\ue017"
HOSTILE = "<img><script>alert(1)\"'&amp;#?%"


@pytest.fixture
def browser():
    with contextlib.closing(Browser()) as browser:
        yield browser
        assert browser.errors() == []


@pytest.fixture
def yard(daemon, keep, browser):
    """The page of a camera that was added."""
    server = daemon("--state-directory=state")
    mvec("add", "yard", numbered.write(), "realtime=yes", "loop=yes")
    server.web = keep(Web())
    browser.open(server.web, "#/camera?name=yard")
    wait_for(lambda: shows_red(browser, ".stage canvas"))
    return server


def shows_red(browser, selector):
    colour = browser.script("""const canvas = document.querySelector(arguments[0]);
        return canvas && [...canvas.getContext('2d').getImageData(0.05 * canvas.width, 0.3 * canvas.height, 1, 1).data]""",
                            selector)
    return colour and max(abs(got - wanted) for got, wanted in zip(colour, numbered.RED)) < 20


def await_shape(server, kind, name, corners):
    wanted = pytest.approx([value for corner in corners for value in corner], abs=0.012)
    wait_for(lambda: sum(server.stream("yard")["options"][kind].get(name, {}).get("corners", []), []) == wanted)


def test_the_login_and_an_overview_in_which_names_stay_text(daemon, keep, browser):
    daemon(*CAMERA, *numbered.FLAGS, f"--zone={HOSTILE}=0,0.4 1,0.4 1,1 0,1", f"{HOSTILE}={numbered.write()}",
           "away=rtsp://admin:hunter2@127.0.0.1:1/")
    web = keep(Web())
    browser.driver.get(web.origin)
    browser.fill("input", "wrong", ENTER)
    browser.wait_for_text("not the right one")
    browser.fill("input", web.token, ENTER)
    browser.wait_for_text("Connection refused")
    browser.wait_for_text(f"Motion in {HOSTILE}")
    wait_for(lambda: shows_red(browser, ".tile:not(.down) canvas"))
    browser.fill("input[type=search]", "AWA")
    assert browser.count(".tile:not([hidden])") == 1
    browser.driver.refresh()
    browser.click(".tile", HOSTILE)
    browser.wait_for_text(HOSTILE, "h1")
    browser.wait_for_text(f"Motion in {HOSTILE}", ".grid")
    browser.find("svg text", HOSTILE)
    assert browser.count("main img") == 0 and "hunter2" not in browser.driver.page_source
    browser.click("#log-out")
    browser.wait_for_text("Log in", "h1")


def test_shapes_are_drawn_dragged_and_renamed_with_the_mouse_and_survive_a_restart(yard, daemon, browser):
    browser.click("button", "Add zone")
    browser.gesture(".editor", (0.2, 0.5), (0.4, 0.6), (0.6, 0.9))
    await_shape(yard, "zone", "zone1", [(0.2, 0.5), (0.6, 0.5), (0.6, 0.9), (0.2, 0.9)])
    browser.gesture(".editor", (0.4, 0.7), (0.5, 0.95))
    browser.gesture(".editor", (0.7, 0.6), (0.9, 0.5))
    browser.gesture(".editor", (0.3, 0.8), (0.1, 0.8))
    corners = [(0.3, 0.6), (0.9, 0.5), (0.7, 1), (0.3, 1), (0.1, 0.8)]
    await_shape(yard, "zone", "zone1", corners)
    browser.gesture(".editor", (0.3, 0.6), (0.95, 0.9))
    browser.wait_for_text("cross", ".panel .problem")
    browser.fill("[name=min_size]", "20", ENTER)
    wait_for(lambda: yard.stream("yard")["options"]["zone"]["zone1"]["min_size"] == 20)
    browser.fill("[name=name]", "front gate", ENTER)
    await_shape(yard, "zone", "front gate", corners)
    browser.find(".editor .zone.moving")

    browser.click("button", "Add mask")
    for point in (0.1, 0.1), (0.9, 0.1), (0.5, 0.3), (0.1, 0.1):
        browser.gesture(".editor", point)
    await_shape(yard, "mask", "mask1", [(0.1, 0.1), (0.9, 0.1), (0.5, 0.3)])
    browser.click("button", "Add line")
    browser.gesture(".editor", (0.5, 0.45), (0.5, 0.95))
    wait_for(lambda: browser.script("return /right [1-9]/.test(document.querySelector('.editor').textContent)"))
    browser.click("button", "Delete")
    wait_for(lambda: not yard.stream("yard")["options"]["line"])
    options = yard.stream("yard")["options"]
    assert list(options["zone"]) == ["front gate"] and options["zone"]["front gate"]["min_size"] == 20
    assert "To keep these settings" not in browser.text()
    yard.stop()
    browser.wait_for_text("Cannot reach the daemon")
    assert daemon("--state-directory=state").stream("yard")["options"] == options
    wait_for(lambda: "Cannot reach the daemon" not in browser.text())


def test_what_is_typed_goes_to_its_own_zone_whatever_is_clicked_next(yard, browser):
    def rules(key):
        options = yard.stream("yard")["options"]
        return {name: zone[key] for name, zone in options["zone"].items()} | {"camera": options[key]}

    def wait_until_shown():
        wait_for(lambda: rules("min_speed")["b"] == 7)
        browser.driver.execute_async_script("setTimeout(arguments[0], 300)")

    mvec("set", "yard", "zone.a=0,0.5 0.4,0.5 0.4,1 0,1", "zone.b=0.6,0.5 1,0.5 1,1 0.6,1")
    browser.click(".chip.zone", "a")
    browser.fill("[name=min_travel]", "22")
    browser.gesture(".editor", (0.8, 0.7))
    wait_for(lambda: rules("min_travel") == {"a": 22, "b": None, "camera": None})
    browser.fill("[name=min_speed]", "7")
    browser.gesture(".chip.zone", (0.5, 0.5), text="a", while_pressed=wait_until_shown)
    browser.wait_for_text("a", ".chip.zone[aria-pressed=true]")
    browser.fill("[name=name]", "drive")
    browser.gesture(".editor", (0.5, 0.2))
    wait_for(lambda: rules("min_travel") == {"drive": 22, "b": None, "camera": None})
    browser.click(".chip", "drive")
    browser.fill("[name=min_travel]", DELETE, ENTER)
    wait_for(lambda: rules("min_travel") == {"drive": None, "b": None, "camera": None})
    assert rules("min_speed") == {"drive": 0, "b": 7, "camera": 0}


def test_on_turned_video_shapes_and_directions_are_those_on_the_screen(daemon, keep, browser):
    server = daemon(*CAMERA, "yard=" + numbered.turned(numbered.write()))
    browser.open(keep(Web()), "#/camera?name=yard")
    wait_for(lambda: browser.box(".editor")[2] < browser.box(".editor")[3])
    browser.click("button", "Add zone")
    browser.gesture(".editor", (0.1, 0.2), (0.3, 0.3), (0.5, 0.9))
    await_shape(server, "zone", "zone1", [(0.2, 0.9), (0.9, 0.9), (0.9, 0.5), (0.2, 0.5)])
    browser.script("document.querySelector('[name=direction]').focus()")
    browser.type("d")
    wait_for(lambda: server.stream("yard")["options"]["zone"]["zone1"]["direction"] == "right")


def test_touch_on_a_phone_and_the_keyboard_alone(yard, browser):
    browser.find("button", "Add zone")
    for _ in range(12):
        browser.type(TAB)
        if browser.text(":focus") == "Add zone":
            break
    browser.type(ENTER, ENTER, RIGHT * 10, TAB, DOWN * 5, "+", TAB, TAB, TAB, DELETE)
    await_shape(yard, "zone", "zone1", [(0.4, 0.35), (0.6, 0.325), (0.8, 0.3), (0.4, 0.7)])
    browser.type(DELETE)
    wait_for(lambda: not yard.stream("yard")["options"]["zone"])

    browser.emulate(phone=True, dark=True)
    browser.gesture("button", (0.5, 0.5), text="Add line", touch=True)
    browser.find("button", "Finish")
    browser.gesture(".editor", (0.2, 0.2), (0.3, 0.5), (0.4, 0.8), touch=True)
    await_shape(yard, "line", "line1", [(0.4, 0.8), (0.2, 0.2)])
    browser.gesture(".editor", (0.4, 0.8), (0.6, 0.6), (0.8, 0.4), touch=True)
    await_shape(yard, "line", "line1", [(0.8, 0.4), (0.2, 0.2)])
    for place, heading in ("#/events", "Events"), ("#/", "Cameras"), ("#/camera?name=yard", "yard"):
        browser.script("location.hash = arguments[0]", place)
        browser.wait_for_text(heading, "h1")
        assert browser.script("return document.documentElement.scrollWidth") == 390


def test_a_camera_of_the_config_shows_lines_that_give_the_same_settings(daemon, keep, browser):
    config = ("[defaults]\nzone.old = 0,0 0.2,0 0,0.2\nquiet_time = 9\n"
              f"[stream yard]\nurl = {numbered.write()}\nrealtime = yes\nloop = yes\n")
    Path("mvecd.conf").write_text(config)
    server = daemon("--config=mvecd.conf")
    browser.open(keep(Web()), "#/camera?name=yard")
    browser.fill("[name=quiet_time]", "2", ENTER)
    browser.click(".chip", "old")
    browser.fill("[name=name]", "café door", ENTER)
    browser.wait_for_text("zone.café door", "pre")
    browser.fill("[name=min_duration]", "1.5", ENTER)
    browser.wait_for_text("min_duration = 1.5", "pre")
    options = server.stream("yard")["options"]
    assert Path("mvecd.conf").read_text() == config
    Path("mvecd.conf").write_text(config + browser.text("pre"))
    mvec("reload")
    assert server.stream("yard")["options"] == options and list(options["zone"]) == ["café door"] and options["quiet_time"] == 2


def test_a_camera_is_added_after_a_diagnosis_has_its_events_listed_and_is_removed(daemon, keep, browser):
    camera = keep(RtspCamera(login=("viewer", "hunter2")))
    server = daemon(*numbered.FLAGS, "tape=" + numbered.write())
    browser.open(keep(Web()))
    browser.click("button", "Add camera")
    browser.type("yard", TAB, camera.url, TAB, "viewer", TAB, "wrong", ENTER)
    browser.wait_for_text("login", ".steps .failed")
    assert len(server.ask_status()["streams"]) == 1
    browser.fill("[name=password]", "hunter2", ENTER)
    browser.wait_for_text("yard", "h1")
    browser.wait_for_text("Motion", ".grid")
    browser.click("button", "Remove camera")
    browser.click("dialog button", "Remove")
    browser.wait_for_text("1 camera")

    mvec("watch", "--events", "tape")
    browser.click("nav a", "Events")
    browser.find(".tile", "yard")
    wait_for(lambda: browser.count("option[value=tape]"))
    browser.script("document.querySelector('select').focus()")
    browser.type("t")
    wait_for(lambda: browser.count(".tile") == 1 and shows_red(browser, ".tile canvas"))
    browser.click(".tile")
    wait_for(lambda: shows_red(browser, "dialog canvas"))
    browser.script("location.hash = '#/events?until=2001-01-01T00:00'")
    browser.wait_for_text("No events")


def test_another_site_in_the_same_browser_cannot_drive_it(daemon, keep, browser, clip):
    server = daemon(*CAMERA, f"yard={clip}")
    web = keep(Web())
    browser.open(web)
    browser.wait_for_text("yard")
    browser.driver.get(keep(HttpCamera({"/": lambda request: (200, {"Content-Type": "text/html"}, [b"other"])})).url)
    outcomes = browser.driver.execute_async_script("""const [url, token, done] = arguments;
        const post = options => fetch(url, {method: 'POST', body: '{"name": "yard"}', credentials: 'include', ...options});
        Promise.allSettled([post({mode: 'no-cors'}), post({headers: {Authorization: `Bearer ${token}`}})])
            .then(all => done([all.map(each => each.status), localStorage.length]))""", f"{web.origin}/api/remove", web.token)
    assert outcomes == [["rejected"] * 2, 0] and server.stream("yard")
    browser.errors()
