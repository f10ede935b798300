<?xml version="1.0"?>
<!-- This site's values for the keys of bsp-default.xml. For example, to keep scratch files on a local disk whatever a
     job asks for:

  <property>
    <name>bsp.scratch.dir</name>
    <value>/scratch/${env.USER}</value>
    <final>true</final>
  </property>
-->
<configuration>
</configuration>
