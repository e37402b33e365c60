<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<node>
  <interface name="org.kfdad.Locator1">
    <method name="GetPosition"><arg name="fix" type="a{sv}" direction="out"/></method>
    <method name="GetStatus"><arg name="status" type="a{sv}" direction="out"/></method>
    <method name="Subscribe"/>
    <method name="Unsubscribe"/>
    <method name="Pause"/>
    <method name="Resume"/>
    <signal name="PositionChanged"><arg name="fix" type="a{sv}"/></signal>
    <signal name="AreaChanged"><arg name="event" type="a{sv}"/></signal>
    <signal name="AreaSettled"><arg name="area" type="a{sv}"/></signal>
  </interface>
  <interface name="org.freedesktop.DBus.Introspectable">
    <method name="Introspect"><arg name="xml" type="s" direction="out"/></method>
  </interface>
  <interface name="org.freedesktop.DBus.Peer">
    <method name="Ping"/>
    <method name="GetMachineId"><arg name="id" type="s" direction="out"/></method>
  </interface>
  <interface name="org.freedesktop.DBus.Properties">
    <method name="GetAll">
      <arg name="interface" type="s" direction="in"/>
      <arg name="properties" type="a{sv}" direction="out"/>
    </method>
  </interface>
</node>
